package v1alpha1

import (
	"math"
	"net/url"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestQueryChoosesAPage(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := Install(scheme); err != nil {
		t.Fatal(err)
	}
	codec := runtime.NewParameterCodec(scheme)
	written, err := codec.EncodeParameters(&PendingWorkloadOptions{Offset: 7, Limit: 9}, GroupVersion)
	if err != nil {
		t.Fatal(err)
	}
	type result struct {
		Offset, Limit int64
		Err           string
	}
	const huge = "99999999999999999999999"
	for name, tc := range map[string]struct {
		query string
		want  result
	}{
		"what a client writes is read back": {written.Encode(), result{Offset: 7, Limit: 9}},
		"no limit is the default":           {"offset=3", result{Offset: 3, Limit: DefaultLimit}},
		"other parameters are ignored":      {"timeout=5s", result{Limit: DefaultLimit}},
		"a limit of 0 stays":                {"limit=0", result{}},
		"a large limit is capped":           {"limit=100001", result{Limit: MaxLimit}},
		"overflow is capped":                {"limit=" + huge + "&offset=" + huge, result{Offset: math.MaxInt64, Limit: MaxLimit}},
		"a negative offset is refused":      {"offset=-1", result{Err: `offset must be a whole number, 0 or more, not "-1"`}},
		"negative overflow is refused":      {"limit=-" + huge, result{Err: `limit must be a whole number, 0 or more, not "-` + huge + `"`}},
		"text is refused, and quoted":       {"limit=ten%1b", result{Err: `limit must be a whole number, 0 or more, not "ten\x1b"`}},
		"an empty value is refused":         {"limit=", result{Err: `limit must be a whole number, 0 or more, not ""`}},
	} {
		t.Run(name, func(t *testing.T) {
			query, err := url.ParseQuery(tc.query)
			if err != nil {
				t.Fatal(err)
			}
			var options PendingWorkloadOptions
			err = codec.DecodeParameters(query, GroupVersion, &options)
			got := result{Offset: options.Offset, Limit: options.Limit}
			if err != nil {
				got.Err = err.Error()
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
