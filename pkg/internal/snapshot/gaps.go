package snapshot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

const maxGaps, maxGapLength = 10, 1000

// signs are what reading came across that shows objects to be missing.
type signs struct {
	sentences []string
	pages     []page
	// forbidden has the resources that Write could not list, as in jobs.batch.
	forbidden []string
}

// page is one list in a file.
type page struct {
	metav1.ListMeta
	file  string
	kind  schema.GroupKind
	items int64
}

func (s *signs) addf(format string, args ...any) {
	s.sentences = append(s.sentences, fmt.Sprintf(format, args...))
}

// noteList takes a list whose items have all been used.
func (d *document) noteList() {
	kind := d.itemKind()
	if d.items > 0 {
		kind = cmp.Or(kind, d.previous)
	}
	read := page{file: d.file, kind: current(kind).GroupKind(), items: d.items}
	var gaps, forbidden []string
	// Most lists have none of these fields.
	_ = json.Unmarshal(d.fields["metadata"], &read.ListMeta)
	_ = json.Unmarshal(d.fields[gapsField], &gaps)
	_ = json.Unmarshal(d.fields[forbiddenField], &forbidden)
	if _, matters := known(read.kind); matters || read.kind.Empty() || !Builtin(kind) {
		d.signs.pages = append(d.signs.pages, read)
	}
	d.signs.sentences, d.signs.forbidden = append(d.signs.sentences, gaps...), append(d.signs.forbidden, forbidden...)
}

var (
	archiveName = regexp.MustCompile(`(?i)\.(gz|bz2|xz|zst|zip|tar|tgz|7z|rar)$`)
	packedName  = regexp.MustCompile(`(?i)\.(json|ya?ml)\.\w+$`)
	// A must-gather has many archives of logs.
	amongLogs = regexp.MustCompile(`(?i)(^|[^a-z])logs?([^a-z]|$)`)
)

// noteSkipped takes a file of a folder in which no objects were found, and its start.
func (s *signs) noteSkipped(folder, path string, head []byte) {
	within := strings.TrimPrefix(path, filepath.Clean(folder))
	// A support bundle has such a file for each request that failed.
	failed, isErrors := strings.CutSuffix(path, "-errors.json")
	switch {
	case archiveName.MatchString(path) && !isData(path) && (packedName.MatchString(path) || !amongLogs.MatchString(within)):
		s.addf("The archive %s was skipped; unpack it, name it with a --snapshot of its own, or remove it from the folder.", path)
	case isErrors && !kindNamed(failed).Empty() && slices.Contains(head, '"'):
		s.addf("The file %s says that some %s could not be collected.", path, resourceOf(kindNamed(failed)).Resource)
	}
}

// unfinished returns the pages whose next one was not read. All pages of a list have one resourceVersion. Where the
// API server has not counted what remains, only the list that follows in the same file can be the next page.
func (s *signs) unfinished() (pages []page) {
	type rest struct {
		kind            schema.GroupKind
		resourceVersion string
		items           int64
	}
	starts := sets.New[rest]()
	for _, p := range s.pages {
		starts.Insert(rest{p.kind, p.ResourceVersion, p.items + ptr.Deref(p.RemainingItemCount, 0)})
	}
	for i, p := range s.pages {
		continued := false
		if remaining := ptr.Deref(p.RemainingItemCount, 0); remaining > 0 {
			continued = p.items > 0 && starts.Has(rest{p.kind, p.ResourceVersion, remaining})
		} else if p.Continue == "" {
			continue
		} else if i+1 < len(s.pages) {
			next := s.pages[i+1]
			continued = next.file == p.file && next.kind == p.kind && next.ResourceVersion == p.ResourceVersion
		}
		if !continued {
			pages = append(pages, p)
		}
	}
	return pages
}

// noteGaps is for files that have all been read.
func (f *Files) noteGaps(s *signs) {
	for _, p := range s.unfinished() {
		s.addf("A list of %s objects in %s is one page of a longer list, and the next page is missing.", cmp.Or(p.kind.Kind, "Kubernetes"), p.file)
	}
	for _, k := range knownKinds {
		resource := resourceOf(k.groupVersionKind()).GroupResource()
		switch {
		case !slices.Contains(s.forbidden, resource.String()) || len(f.kinds[k.groupVersionKind().GroupKind()]) > 0:
		case k.is(dispensable):
			f.forbidden = append(f.forbidden, resource)
		default:
			s.addf("Whoever took the snapshot was not allowed to list %s, so it has none.", resource)
		}
	}
	sentences := sets.List(sets.New(s.sentences...))
	for _, sentence := range sentences[:min(len(sentences), maxGaps)] {
		f.gaps = append(f.gaps, fmt.Sprintf("%.*s", maxGapLength, sentence))
	}
	if len(sentences) > maxGaps {
		f.gaps = append(f.gaps, fmt.Sprintf("Further signs of missing objects are not shown (%d).", len(sentences)-maxGaps))
	}
}

// Gaps returns a sentence for each sign in the files that they are not the whole cluster.
func (f *Files) Gaps() []string { return slices.Clone(f.gaps) }
