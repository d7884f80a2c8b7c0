package price

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

const (
	// limitMiB allows for a whole scrape, which has several series for each container.
	limitMiB  = 256
	maxRules  = 10_000
	maxHourly = 1e9
	metric    = "node_total_hourly_cost"
)

// Read takes a CSV of selector,hourly or a scrape of OpenCost, from a file or from stdin for "-".
func Read(ctx context.Context, path string, stdin io.Reader) (list List, err error) {
	err = input.Open(ctx, path, stdin, func(file io.Reader, size int64) error {
		tooLarge := fmt.Errorf("is larger than the limit of %d MiB", limitMiB)
		if size > limitMiB<<20 {
			return tooLarge
		}
		data, err := io.ReadAll(io.LimitReader(input.Text(file), limitMiB<<20+1))
		text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
		switch {
		case err != nil:
		case len(data) > limitMiB<<20:
			err = tooLarge
		case strings.ContainsRune(text, 0):
			err = input.ErrNotText
		case strings.Contains(text, metric+"{"):
			list.Nodes, err = parseScrape(text)
		default:
			list.Rules, err = parseTable(text)
		}
		return err
	})
	if err == nil && list.Empty() {
		err = errors.New("has no prices; give rows of selector,hourly or a scrape with " + metric)
	}
	if err != nil {
		return List{}, fmt.Errorf("%s: %w", path, input.WithoutPath(err))
	}
	return list, nil
}

// parseScrape leaves out a price of 0, which OpenCost reports for a node that it has no price for.
func parseScrape(text string) (map[string]float64, error) {
	var series strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, metric+"{") {
			series.WriteString(line + "\n")
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(series.String()))
	if err != nil {
		return nil, fmt.Errorf("reading the series of %s: %w", metric, err)
	}
	nodes := map[string]float64{}
	for _, sample := range families[metric].GetMetric() {
		names := map[string]string{}
		for _, label := range sample.GetLabel() {
			names[label.GetName()] = label.GetValue()
		}
		if hourly := sample.GetUntyped().GetValue(); hourly > 0 && !math.IsInf(hourly, 0) {
			nodes[cmp.Or(names["exported_node"], names["node"], names["instance"])] = hourly
		}
	}
	return nodes, nil
}

var header = regexp.MustCompile(`(?im)^.*(selector.*hourly|hourly.*selector).*$`)

// parseTable passes over what stands above the header. It takes the separator from there, or else from the first row,
// since a spreadsheet chooses that by its locale.
func parseTable(text string) (rules []Rule, err error) {
	if at := header.FindStringIndex(text); at != nil {
		text = strings.Repeat("\n", strings.Count(text[:at[0]], "\n")) + text[at[0]:]
	}
	first, _, _ := strings.Cut(strings.TrimLeft(text, "\n"), "\n")
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comment, reader.FieldsPerRecord = '#', -1
	if i := strings.IndexAny(first, ";\t"); i >= 0 {
		reader.Comma = rune(first[i])
	}
	reader.TrimLeadingSpace = reader.Comma != '\t'
	selectorAt, hourlyAt, columns := 0, 1, 2
	for rows := 0; ; {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rules, nil
		} else if err != nil {
			return nil, err
		}
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		for len(row) > 0 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		if len(row) == 0 {
			continue
		}
		column := func(name string) int {
			return slices.IndexFunc(row, func(cell string) bool { return strings.HasPrefix(strings.ToLower(cell), name) })
		}
		if rows++; rows == 1 && column("selector") >= 0 && column("hourly") >= 0 {
			selectorAt, hourlyAt, columns = column("selector"), column("hourly"), len(row)
			continue
		}
		// A row of units may follow the header.
		if rows == 2 && len(rules) == 0 && !strings.ContainsAny(strings.Join(row, ""), "0123456789=") {
			continue
		}
		line, _ := reader.FieldPos(0)
		switch {
		case len(row) > columns:
			return nil, fmt.Errorf("line %d has %d fields, and should have %d; quote a selector or a price that has a comma", line, len(row), columns)
		case len(row) <= max(selectorAt, hourlyAt):
			return nil, fmt.Errorf("line %d needs a selector and an hourly price, as in pool=general,0.38", line)
		case len(rules) == maxRules:
			return nil, fmt.Errorf("has more than the limit of %s", wording.Count(maxRules, "row"))
		}
		rule, err := parseRule(row[selectorAt], row[hourlyAt])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		rules = append(rules, rule)
	}
}

// amount is a number with the currency that a formatted cell has before or after it.
var amount = regexp.MustCompile(`^(?:[A-Z]{0,3}\p{Sc}?)[\s\p{Zs}]*([0-9.,]+(?:[eE][-+]?[0-9]+)?)[\s\p{Zs}]*(?:\p{Sc}|[A-Z]{3})?$`)

func parseRule(selector, hourly string) (Rule, error) {
	switch selector {
	case "":
		return Rule{}, errors.New("the selector is empty; write * for all other nodes")
	case "*":
		selector = ""
	}
	if _, err := labels.Parse(selector); err != nil {
		return Rule{}, fmt.Errorf("%q is no label selector: %s", wording.Clip(selector), wording.Clip(err.Error()))
	}
	number := ""
	if match := amount.FindStringSubmatch(hourly); match != nil {
		number = match[1]
	}
	// The last mark is the decimal one, and any other kind parts the thousands.
	if strings.LastIndex(number, ",") > strings.LastIndex(number, ".") {
		number = strings.ReplaceAll(strings.ReplaceAll(number, ".", ""), ",", ".")
	}
	value, err := strconv.ParseFloat(strings.ReplaceAll(number, ",", ""), 64)
	if err != nil || value <= 0 || value > maxHourly {
		return Rule{}, fmt.Errorf("the hourly price must be a number above 0, and is %q", wording.Clip(hourly))
	}
	return Rule{Selector: selector, Hourly: value}, nil
}
