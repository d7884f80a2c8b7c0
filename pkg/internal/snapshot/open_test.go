package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

const (
	bareNode = `"metadata":{"name":"n1"},"status":{"capacity":{"cpu":"4"}}`
	barePod  = `"metadata":{"name":"web","namespace":"shop"},"spec":{"containers":[{"name":"c"}]}`
	nodeJSON = `{"apiVersion":"v1","kind":"Node",` + bareNode + `}`
	podJSON  = `{"apiVersion":"v1","kind":"Pod",` + barePod + `}`
	listJSON = `{"apiVersion":"v1","items":[` + nodeJSON + `,` + podJSON + `],"kind":"List"}`
	nodeList = `{"kind":"NodeList","apiVersion":"v1","items":[{` + bareNode + `}]}`
	podList  = `{"kind":"PodList","apiVersion":"v1","items":[{` + barePod + `}]}`
	logs     = "==== START logs for container c of pod shop/web ====\n{\"kind\": broken\n---\n==== END logs for container c of pod other/pod ====\n" +
		"no line break==== END logs for container c of pod shop/web ====\n"
	nodeAndPod = "Node/n1 Pod/shop/web Namespace/shop"
)

func asYAML(text string) string { return string(must(yaml.JSONToYAML([]byte(text)))) }

func asPowerShellSaves(text string) string {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")))
}

// forms all hold the same node and pod.
var forms = map[string]string{
	"a JSON List":                              listJSON,
	"a YAML List":                              asYAML(listJSON),
	"a YAML List with indented items":          "kind: List # all\napiVersion: v1\nitems: # two\n\n  - " + nodeJSON + "\n# next\n  - " + podJSON,
	"a JSON array":                             "[" + nodeJSON + "," + podJSON + "]",
	"a YAML sequence":                          asYAML("[" + nodeJSON + "," + podJSON + "]"),
	"concatenated JSON":                        nodeJSON + podJSON,
	"YAML documents":                           "%YAML 1.1\n---\n" + asYAML(nodeJSON) + "...\n--- # pod\n" + asYAML(podJSON) + "---\n",
	"YAML appended without a marker":           asYAML(nodeList) + asYAML(podList),
	"YAML in braces":                           `{apiVersion: v1, kind: List, items: [` + nodeJSON + `,` + podJSON + `]}`,
	"JSON documents under a comment":           "# prod\n" + nodeJSON + "\n---\n" + podJSON + " # last\n",
	"typed lists":                              nodeList + "\n" + podList,
	"a List of items without a kind":           `{"apiVersion":"v1","kind":"List","items":[{` + bareNode + `},{` + barePod + `}]}`,
	"a List of lists":                          `{"apiVersion":"v1","kind":"List","items":[` + nodeList + `,` + podList + `]}`,
	"an empty list among others":               listJSON + `{"kind":"ServiceList","apiVersion":"v1","items":null}`,
	"every object twice":                       listJSON + listJSON,
	"a field that was removed":                 strings.Replace(listJSON, `"spec":{`, `"spec":{"podPreset":1,`, 1),
	"a dump with logs":                         nodeList + "\n" + logs + podList + "\n" + logs + "Cluster info dumped to standard output\n",
	"a YAML dump with logs":                    asYAML(nodeList) + logs + "---\n" + asYAML(podList),
	"compressed JSON":                          gzipped(listJSON),
	"compressed YAML from PowerShell":          gzipped(asPowerShellSaves(asYAML(listJSON))),
	"a tar archive":                            tarred(map[string]string{"./d/nodes.json": nodeList, "./d/pods.json": podList, "./d/._pods.json": "\x00\x05\x16\x07"}),
	"a compressed archive of compressed files": gzipped(tarred(map[string]string{"nodes.yaml.gz": gzipped(asYAML(nodeList)), "pods.json": podList, "a.log": nodeJSON})),
	"a machineID that has lost its quotes":     strings.Replace(asYAML(nodeJSON), "status:", "status:\n  nodeInfo: {machineID: 00000000, bootID: 0}", 1) + "---\n" + asYAML(podJSON),
	"JSON with a byte order mark":              "\ufeff" + listJSON,
	"YAML from PowerShell":                     asPowerShellSaves("---\n" + asYAML(listJSON)),
	"a dump from PowerShell":                   asPowerShellSaves(nodeList + "\n" + logs + podList),
}

func TestEveryFormOfADumpReadsTheSame(t *testing.T) {
	want := contents(t, openText(t, listJSON))
	if got := inventory(want); got != nodeAndPod {
		t.Fatalf("got %s, want %s", got, nodeAndPod)
	}
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, contents(t, openText(t, text))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestALogsEndIsFoundWhereverALongLineIsSplit(t *testing.T) {
	for _, length := range []int{bufferBytes - 60, bufferBytes - 20, bufferBytes, 3 * bufferBytes} {
		long := strings.Replace(logs, "no line break", strings.Repeat("x", length), 1)
		if got := inventory(contents(t, openText(t, nodeList+"\n"+long+podList))); got != nodeAndPod {
			t.Errorf("after a line of %d bytes: got %s", length, got)
		}
	}
}

func TestARealClusterReadsTheSameAsJSONAndAsYAML(t *testing.T) {
	shop := string(must(os.ReadFile(shopPath)))
	files := openText(t, shop)
	if nodes, pods := len(objectsOf(t, files, "v1", "Node")), len(objectsOf(t, files, "v1", "Pod")); nodes != 32 || pods != 142 {
		t.Errorf("got %d nodes and %d pods, want 32 and 142", nodes, pods)
	}
	if diff := cmp.Diff(contents(t, files), contents(t, openText(t, asYAML(shop)))); diff != "" {
		t.Error(diff)
	}
}

func TestALongYAMLListIsReadInBatches(t *testing.T) {
	const services = 300
	var items strings.Builder
	for i := range services {
		fmt.Fprintf(&items, "- metadata:\n    name: s%d\n    annotations:\n      note: |\n        - %s\n", i, strings.Repeat("x", 3*batchBytes/services))
	}
	text := "apiVersion: v1\nitems:\n" + items.String()
	if got := len(objectsOf(t, openText(t, text+"kind: ServiceList\n"), "v1", "Service")); got != services {
		t.Errorf("got %d Services, want %d", got, services)
	}
	_, err := Open(t.Context(), []string{"-"}, strings.NewReader(text+"- a: b: c\n"+items.String()+"kind: ServiceList\n"))
	wantError(t, err, fmt.Sprintf("line %d:", 2+5*services+1))
}

func TestABrokenFileIsNamedWithTheCause(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"empty":                                {"", "holds no Kubernetes objects"},
		"other data":                           {`{"name":"x"}`, "holds no Kubernetes objects"},
		"a table":                              {"NAME READY\nweb 1/1\n", "holds text that is not a Kubernetes object"},
		"an archive":                           {"PK\x03\x04\x00", "is not text"},
		"a compressed file that is cut short":  {gzipped(listJSON)[:60], "is cut short"},
		"a label that has lost its quotes":     {strings.Replace(nodeJSON, `"name":"n1"`, `"name":"n1","labels":{"rack":10}`, 1), "Node n1: json: cannot unmarshal number"},
		"bad JSON":                             {`{"items":[` + podJSON + `;]}`, "is not valid JSON after byte"},
		"bad YAML":                             {"a: 1\n---\nb: c: d\n", "is neither YAML nor JSON: yaml: line 3"},
		"a wrong type":                         {strings.Replace(podJSON, `"c"`, `1`, 1), "Pod web: json: cannot unmarshal number"},
		"a bad quantity":                       {strings.Replace(nodeJSON, `"4"`, `"four"`, 1), "Node n1: quantities must match"},
		"a quantity that is too large":         {strings.Replace(nodeJSON, `"4"`, `"1e1000000000"`, 1), "Node n1: status.capacity[cpu]"},
		"a quantity that is too fine":          {strings.Replace(podJSON, `"spec":{`, `"spec":{"overhead":{"cpu":1e-1000000000},`, 1), "Pod web: spec.overhead[cpu]"},
		"a slash in a node's name":             {strings.Replace(nodeJSON, "n1", "a/b", 1), `has a Node "a/b", whose name`},
		"no name":                              {`{"apiVersion":"v1","kind":"Node"}`, "has a Node without metadata.name"},
		"an item of no known shape":            {`{"kind":"List","items":[{"metadata":{"name":"x"}}]}`, `has an item "x" without a kind`},
		"cut within a log":                     {nodeList + "\n" + logs[:60], "is cut short"},
		"JSON values under a comment":          {"# prod\n" + nodeJSON + "\n" + podJSON, "has more after the end of the document that starts at line 1"},
		"a first object that is indented":      {"  apiVersion: v1\n  kind: Node\n  metadata: {name: a}\n" + asYAML(podJSON), "has more after the end"},
		"a kind with a stray space":            {strings.Replace(podJSON, "Pod", "Pod ", 1), `has the kind "Pod ", which no API server has`},
		"a kind in lower case":                 {strings.Replace(podJSON, "Pod", "pod", 1), "has the kind pod, which must be written Pod"},
		"a slash in a pod's name":              {strings.Replace(podJSON, "web", "shop/web", 1), `has a Pod "shop/web", whose name and namespace may not contain '/'`},
		"documents with only carriage returns": {strings.ReplaceAll(asYAML(nodeJSON)+"---\n"+asYAML(podJSON), "\n", "\r"), "has more after the end"},
		"lists without end":                    {strings.Repeat(`{"kind":"List","items":[`, 9) + strings.Repeat("]}", 9), "has lists nested"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Open(t.Context(), []string{filepath.Join(folderOf(t, map[string]string{"dump": c.text}), "dump")}, nil)
			wantError(t, err, "dump: "+c.want)
		})
	}
}

func TestAListThatIsCutAnywhereIsAnError(t *testing.T) {
	for name, text := range map[string]string{"pods.json": listJSON, "pods.yaml": strings.TrimSpace(asYAML(listJSON))} {
		for length := range len(text) {
			folder := folderOf(t, map[string]string{"nodes.json": nodeList, name: text[:length]})
			if _, err := Open(t.Context(), []string{folder}, nil); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("got %v for %s with %q", err, name, text[:length])
			}
		}
	}
}

func TestFoldersAreReadAmongTheirJunk(t *testing.T) {
	other := strings.Replace(podJSON, "web", "logged", 1)
	for name, c := range map[string]struct {
		files map[string]string
		more  string
	}{
		"cluster-info dump": {files: map[string]string{
			"nodes.json": nodeList, "shop/pods.json": podList, "shop/web/logs.txt": other,
			"shop/events.json": `{"kind":"EventList","apiVersion":"v1","items":[{"metadata":{"name":"e"},"count":"odd"}]}`,
		}},
		"must-gather": {files: map[string]string{
			"timestamp": "2024-01-01", "event-filter.html": "<html>\napiVersion: {{", "audit.log.gz": "\x1f\x8b\x08\x00",
			"image/cluster-scoped-resources/core/nodes/n1.yaml":   "---\n" + asYAML(nodeJSON),
			"image/namespaces/shop/core/pods.yaml":                "---\n" + asYAML(podList),
			"image/namespaces/shop/pods/web/web.yaml":             "---\n" + asYAML(podJSON),
			"image/namespaces/shop/pods/web/c/c/logs/current.log": other,
			"image/etcd_info/member_list.json":                    `{"header": cut`,
		}},
		"a support bundle": {more: " PersistentVolumeClaim/shop/data", files: map[string]string{
			"version.yaml":                       "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec: {}\n",
			"cluster-resources/nodes.json":       "[{" + bareNode + "}]",
			"cluster-resources/pods/shop.json":   "[{" + barePod + "}]",
			"cluster-resources/pods/empty.json":  "[]",
			"cluster-resources/pods-errors.json": `["forbidden"]`,
			"cluster-resources/pvcs/shop.json":   `[{"metadata":{"name":"data","namespace":"shop"},"spec":{"accessModes":[]},"status":{"capacity":{}}}]`,
			"cluster-resources/resources.json":   `[{"kind":"APIResourceList","apiVersion":"v1","resources":[{"kind":"Pod"}]}]`,
		}},
		"files that start with a comment or a dash": {files: map[string]string{"nodes": "# prod\n" + asYAML(nodeList), "pods.txt": asYAML("[" + podJSON + "]")}},
		"files without an extension":                {files: map[string]string{"nodes": nodeList, "pods.txt": asPowerShellSaves(asYAML(podList))}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, path := range []string{folderOf(t, c.files), "-"} {
				files, err := Open(t.Context(), []string{path}, strings.NewReader(gzipped(tarred(c.files))))
				if err != nil {
					t.Fatal(err)
				}
				if got := inventory(contents(t, files)); got != nodeAndPod+c.more {
					t.Errorf("%s: got %s, want %s", path, got, nodeAndPod+c.more)
				}
			}
		})
	}
}

func TestABrokenFileMattersOnlyIfItHoldsAKindThatIsRead(t *testing.T) {
	const widget = "- apiVersion: example.com/v1\n  kind: Widget\n  metadata:\n    name: w\n    ownerReferences:\n    - kind: Deployment\n  spec:\n    address: ***HIDDEN***:9000\n"
	pod := asYAML("[" + podJSON + "]")
	for name, c := range map[string]struct {
		path, text string
		matters    bool
	}{
		"a redacted custom resource":    {"widgets/a.yaml", widget, false},
		"a List of them":                {"a.yaml", "apiVersion: v1\nitems:\n" + widget + "kind: List\n", false},
		"events that are cut short":     {"a.json", "{\n  \"kind\": \"EventList\",\n  \"apiVersion\": \"v1\",\n  \"items\": [{\"involvedObject\": {\n    \"kind\": \"Pod\",", false},
		"a pod behind one":              {"a.yaml", widget + pod, true},
		"a pod far behind one":          {"a.yaml", widget + strings.Repeat("# padding\n", bufferBytes/4) + pod, true},
		"a List of pods behind one":     {"a.yaml", "apiVersion: example.com/v1\nkind: Widget\na: *b\n---\n" + asYAML(listJSON), true},
		"a path that names such a kind": {"pvcs/a.yaml", widget, true},
		"no kind at all":                {"a.json", "[{" + barePod, true},
	} {
		_, err := Open(t.Context(), []string{folderOf(t, map[string]string{"all.json": listJSON, c.path: c.text})}, nil)
		if (err != nil) != c.matters {
			t.Errorf("%s: got the error %v, want one: %t", name, err, c.matters)
		}
	}
}

func TestAnArchiveThatIsCutAnywhereIsAnError(t *testing.T) {
	archive := gzipped(tarred(map[string]string{"nodes.json": nodeList, "pods.yaml": asYAML(podList)}))
	for length := range len(archive) {
		if _, err := Open(t.Context(), []string{"-"}, strings.NewReader(archive[:length])); err == nil {
			t.Errorf("%d of %d bytes were read as a whole snapshot", length, len(archive))
		}
	}
}

func TestAFolderWithOnlyJunkIsAnError(t *testing.T) {
	_, err := Open(t.Context(), []string{folderOf(t, map[string]string{"notes.txt": "hello"})}, nil)
	wantError(t, err, "holds no Kubernetes objects")
}

func TestAFailedRequestForPodsIsAnError(t *testing.T) {
	_, err := Open(t.Context(), []string{folderOf(t, map[string]string{"nodes.json": nodeList, "pods.json": "Error from server (Forbidden): pods is forbidden\n"})}, nil)
	wantError(t, err, "pods.json: holds no Kubernetes objects")
}

// endless repeats a text, and calls a function before each read.
type endless struct {
	text   string
	before func()
}

func (e endless) Read(p []byte) (int, error) {
	e.before()
	return copy(p, strings.Repeat(e.text, len(p)/len(e.text))), nil
}

func TestInputOverALimitIsRefused(t *testing.T) {
	path := filepath.Join(folderOf(t, map[string]string{"huge.json": listJSON}), "huge.json")
	if err := os.Truncate(path, MaxBytes+1); err != nil {
		t.Fatal(err)
	}
	_, err := Open(t.Context(), []string{path}, nil)
	wantError(t, err, "limit of 8 GiB")

	for _, start := range []string{`{"items":["`, "items:\n- "} {
		_, err = Open(t.Context(), []string{"-"}, io.MultiReader(strings.NewReader(start), endless{"x", func() {}}))
		wantError(t, err, "limit of 16 MiB")
	}
	for _, packed := range []string{gzipped(strings.Repeat(podJSON, 1<<12)), gzipped(tarred(map[string]string{"a.log": strings.Repeat("x", 1<<19)}))} {
		r := &reader{ctx: t.Context(), stdin: strings.NewReader(packed), left: 1 << 18, use: newFiles().add}
		wantError(t, r.readFile("-"), "over the limit")
	}
	r := &reader{ctx: t.Context(), stdin: endless{podJSON, func() {}}, left: 1 << 18, use: newFiles().add}
	wantError(t, r.readFile("-"), "standard input: takes the snapshot over the limit")
}

func TestReadingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Open(ctx, []string{"-"}, endless{podJSON, cancel}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestAManifestIsReadWithItsDefaults(t *testing.T) {
	objects, err := ReadObjects(t.Context(), []string{"-"}, strings.NewReader(
		"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n---\n"+asYAML(nodeJSON)))
	if err != nil || len(objects) != 2 {
		t.Fatalf("got %d objects and %v", len(objects), err)
	}
	web := objects[0].(*appsv1.Deployment)
	if web.Namespace != "default" || web.UID == "" || *web.Spec.Replicas != 1 || objects[1].(apiObject).GetNamespace() != "" {
		t.Errorf("got %v", objects)
	}
}

func TestManifestsThatShareAGenerateNameGetTheirOwnNames(t *testing.T) {
	job := "{apiVersion: batch/v1, kind: Job, metadata: {generateName: train-}}\n"
	path := filepath.Join(folderOf(t, map[string]string{"job.yaml": job}), "job.yaml")
	var objects []apiObject
	for _, object := range must(ReadObjects(t.Context(), []string{"-", path}, strings.NewReader(job+"---\n"+job))) {
		objects = append(objects, object.(apiObject))
	}
	if got, want := inventory(objects), "Job/default/train-1 Job/default/train-2 Job/default/train-3"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAMistakeInAManifestIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(podJSON, `"spec":{`, `"spec":{"nodeSelecter":{},`, 1): `Pod web: unknown field "spec.nodeSelecter"`,
		strings.Replace(podJSON, `"Pod"`, `"Pdo"`, 1):                         "Pdo web: there is no such kind",
		strings.Replace(podJSON, `"Pod"`, `"Deployment"`, 1):                  "Deployment web: there is no such kind",
		"{" + barePod + "}":                "has an object without a kind",
		asYAML(podJSON) + "metadata: {}\n": `key "metadata" already set`,
	} {
		_, err := ReadObjects(t.Context(), []string{"-"}, strings.NewReader(text))
		wantError(t, err, want)
	}
}

func FuzzWhatIsReadSurvivesASnapshot(f *testing.F) {
	for _, text := range forms {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		files, err := Open(t.Context(), []string{"-"}, bytes.NewReader(data))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "standard input: ") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, inYAML := range []bool{false, true} {
			again := openText(t, written(t, files, WriteOptions{YAML: inYAML}))
			if got, want := inventory(contents(t, again)), inventory(contents(t, files)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func BenchmarkOpen(b *testing.B) {
	shop := string(must(os.ReadFile(shopPath)))
	for name, text := range map[string]string{"JSON": shop, "YAML": asYAML(shop)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				openText(b, text)
			}
		})
	}
}
