package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func pageOfPods(metadata string) string {
	return strings.Replace(podList, `"items"`, `"metadata":{`+metadata+`},"items"`, 1)
}

func TestSignsOfMissingObjectsAreGaps(t *testing.T) {
	const missingPage, gzip = "next page is missing", "\x1f\x8b\x08\x00"
	first := pageOfPods(`"continue":"x"`)
	counted := func(remaining int) string {
		return pageOfPods(fmt.Sprintf(`"continue":"x","remainingItemCount":%d`, remaining))
	}
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"a first page":                     {files{"a.json": first}, missingPage},
		"a first page in YAML":             {files{"a.yaml": asYAML(first)}, missingPage},
		"a first page before another kind": {files{"a.json": first + nodeList}, missingPage},
		"a first page before a later list": {files{"a.json": first + pageOfPods(`"resourceVersion":"9"`)}, missingPage},
		"a first page within a List":       {files{"a.json": `{"kind":"List","items":[` + first + `]}`}, missingPage},
		"no middle page":                   {files{"a.json": counted(2) + podList}, missingPage},
		"all pages":                        {files{"a.json": first + podList}, ""},
		"all pages, one a file":            {files{"c.json": counted(2), "b.json": counted(1), "a.json": podList}, ""},
		"a first page of events":           {files{"a.json": `{"kind":"EventList","apiVersion":"v1","metadata":{"continue":"x"},"items":[]}`}, ""},
		"a compressed file":                {files{"all.json.gz": gzipped(podList)}, ""},
		"a file compressed otherwise":      {files{"all.json.xz": "\xfd7zXZ\x00"}, "all.json.xz was skipped"},
		"an archive":                       {files{"rest.tgz": gzip}, "rest.tgz was skipped"},
		"archives of logs":                 {files{"audit.log.gz": gzip, "network_logs/db.tar.gz": gzip}, ""},
		"a bundle's failed request":        {files{"pods-errors.json": `["forbidden"]`}, "some pods could not be collected"},
		"a bundle's failure for events":    {files{"events-errors.json": `["forbidden"]`}, ""},
		"an error in place of a list":      {files{"a.json": podList + `{"kind":"Status","apiVersion":"v1","status":"Failure","message":"too old"}`}, `"too old"`},
	} {
		c.files["nodes.json"] = nodeList
		got := strings.Join(must(Open(t.Context(), []string{folderOf(t, c.files)}, nil)).Gaps(), "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestASnapshotKeepsWhatItsSourceLacked(t *testing.T) {
	for _, options := range []WriteOptions{{}, {YAML: true}} {
		paged := openText(t, nodeList+pageOfPods(`"continue":"x"`))
		if got := openText(t, written(t, paged, options)).Gaps(); len(got) != 1 || !slices.Equal(got, paged.Gaps()) {
			t.Errorf("got %q, want %q", got, paged.Gaps())
		}
		whole := openText(t, listJSON)
		if got := openText(t, written(t, forbidding{whole, "persistentvolumes"}, options)).Gaps(); len(got) != 1 || !strings.Contains(got[0], "persistentvolumes") {
			t.Errorf("got %q, want the volumes named", got)
		}
		withoutJobs := openText(t, written(t, forbidding{whole, "jobs"}, options))
		_, err := withoutJobs.List(t.Context(), schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"})
		if !apierrors.IsForbidden(err) || len(withoutJobs.Gaps()) > 0 {
			t.Errorf("got %v and %q, want Jobs refused as the cluster did, and no gap", err, withoutJobs.Gaps())
		}
	}
}
