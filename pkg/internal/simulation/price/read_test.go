package price

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/labels"
)

func TestAListAsASpreadsheetSavesItGivesTheSamePrices(t *testing.T) {
	const clean = "selector,hourly\n\"pool=gpu,zone in (a,b)\",1.008\npool,0.14\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("selector\thourly\r\npool=gpu,zone in (a,b)\t1.008\r\npool\t0.14\r\n")
	for name, text := range map[string]string{
		"clean":                         clean,
		"a byte order mark and CRLF":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"no header and no last newline": strings.TrimSpace(strings.TrimPrefix(clean, "selector,hourly\n")),
		"a title, and a row of units":   "Node prices, 2026\n\nselector;hourly\n-;USD/h\npool=gpu,zone in (a,b);1,008\npool;0,14\n",
		"UTF-16 with tabs":              wide,
		"semicolons and decimal commas": "Selector;Hourly\npool=gpu,zone in (a,b);1,008\npool;0,14\n;\n",
		"a named separator":             "sep=;\nselector;hourly\npool=gpu,zone in (a,b);1,008\u00a0€\npool;0,14 EUR\n",
		"other columns, and currency":   "Note,Hourly (USD),Selector,,\nbig,$1.008,\"pool=gpu,zone in (a,b)\",,\n,,,,\n, 1.4E-01 , pool\n",
		"a scrape": "# TYPE node_total_hourly_cost gauge\nother{a=\"b\"} 1\nnode_total_hourly_cost{instance=\"10.0.0.1:9003\",node=\"big\"} 1.008\n" +
			"node_total_hourly_cost{instance=\"small\"} 0.14\nnode_total_hourly_cost{node=\"unknown\"} 0\n",
	} {
		list, err := Read(t.Context(), "-", strings.NewReader(text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		lookup := list.Lookup()
		big, _ := lookup("big", labels.Set{"pool": "gpu", "zone": "a"})
		small, _ := lookup("small", labels.Set{"pool": "gpu", "zone": "c"})
		if _, listed := lookup("unknown", nil); big != 1.008 || small != 0.14 || listed {
			t.Errorf("%s: got %v, %v and %v from %+v", name, big, small, listed, list)
		}
	}
}

func TestAListThatCouldBeMisreadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "has no prices",
		"selector,hourly\n":          "has no prices",
		"pool=a,0,384\n":             "line 1 has 3 fields",
		"pool=a,1\npool=b\n":         "line 2 needs a selector and an hourly price",
		",1\n":                       "the selector is empty",
		"pool=a,free\n":              "must be a number above 0",
		"pool=a,0\n":                 "must be a number above 0",
		"pool=a,-1\n":                "must be a number above 0",
		"pool=a,NaN\n":               "must be a number above 0",
		"pool==a==b,1\n":             "is no label selector",
		"PK\x03\x04\x00\x00":         "is not text",
		"node_total_hourly_cost{a\n": "reading the series",
	} {
		if _, err := Read(t.Context(), "-", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
