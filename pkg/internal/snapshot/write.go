package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode"
	"unicode/utf16"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiversion "k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/yaml"
)

// WriteOptions say how a snapshot is written.
type WriteOptions struct {
	// YAML is in place of JSON.
	YAML bool
	// ServerVersion is what Files.KubernetesVersion will return.
	ServerVersion string
	// LeftOut is told of each optional resource that the source is forbidden to list.
	LeftOut func(schema.GroupResource)
}

// Write prints what a rehearsal reads as one List that can be shown to others, and in which no text can drive a terminal.
// If it fails, what it has printed is not a snapshot that Open accepts.
func Write(ctx context.Context, w io.Writer, source Source, options WriteOptions) error {
	if options.LeftOut == nil {
		options.LeftOut = func(schema.GroupResource) {}
	}
	served, err := source.Resources(ctx)
	if err != nil {
		return err
	}
	out := &listWriter{out: bufio.NewWriterSize(w, bufferBytes), yaml: options.YAML}
	if err := out.begin(options.ServerVersion); err != nil {
		return err
	}
	var forbidden []string
	for _, k := range knownKinds {
		resource := resourceOf(k.groupVersionKind())
		if resource.Version == "" {
			resource.Version = newestVersion(served, resource.GroupResource())
		}
		if resource.Version == "" {
			continue
		}
		list, err := source.List(ctx, resource)
		switch {
		case err == nil:
			err = out.addAll(ctx, list)
		case apierrors.IsForbidden(err) && !k.is(required):
			options.LeftOut(resource.GroupResource())
			forbidden = append(forbidden, resource.GroupResource().String())
			continue
		}
		if err != nil {
			return err
		}
	}
	return out.end(map[string][]string{gapsField: source.Gaps(), forbiddenField: forbidden})
}

// newestVersion is empty for a resource that is not served.
func newestVersion(served []*metav1.APIResourceList, resource schema.GroupResource) (newest string) {
	for _, list := range served {
		api := schema.FromAPIVersionAndKind(list.GroupVersion, "")
		has := slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
		if has && api.Group == resource.Group && (newest == "" || apiversion.CompareKubeAwareVersionStrings(api.Version, newest) > 0) {
			newest = api.Version
		}
	}
	return newest
}

// listWriter prints a List item by item, with its kind last so that even YAML shows when it is cut short.
type listWriter struct {
	out      *bufio.Writer
	yaml     bool
	hasItems bool
}

func (l *listWriter) begin(serverVersion string) error {
	quoted, err := json.Marshal(serverVersion)
	if err != nil {
		return err
	}
	if l.yaml {
		_, err = fmt.Fprintf(l.out, "apiVersion: v1\n%s: %s\nitems:\n", serverVersionField, l.escape(quoted))
	} else {
		_, err = fmt.Fprintf(l.out, `{"apiVersion":"v1",%q:%s,"items":[`, serverVersionField, l.escape(quoted))
	}
	return err
}

func (l *listWriter) addAll(ctx context.Context, list List) error {
	for _, object := range list.Objects {
		if err := ctx.Err(); err != nil {
			return err
		}
		item, err := redact(list.Kind, object)
		if err != nil {
			return fmt.Errorf("%s %s: %w", list.Kind.Kind, object.Name, err)
		}
		if err := l.add(item); err != nil {
			return err
		}
	}
	return nil
}

func (l *listWriter) add(item map[string]any) error {
	text, err := json.Marshal(item)
	if err != nil {
		return err
	}
	switch escaped := l.escape(text); {
	case !l.yaml && l.hasItems:
		text = slices.Concat([]byte(",\n"), escaped)
	case !l.yaml:
		text = slices.Concat([]byte("\n"), escaped)
	case len(escaped) > len(text) || bytes.Contains(text, []byte(`\u202`)):
		// The YAML encoder lets some unprintable characters through, such as the line separator U+2028. JSON is YAML too.
		text = slices.Concat([]byte("- "), escaped, []byte("\n"))
	default:
		if text, err = yaml.JSONToYAML(slices.Concat([]byte("["), text, []byte("]"))); err != nil {
			return err
		}
	}
	l.hasItems = true
	_, err = l.out.Write(text)
	return err
}

// end leaves out the fields that are empty.
func (l *listWriter) end(fields map[string][]string) error {
	tail, field, kind := "\n],", "%q:%s,", `"kind":"List"}`
	if l.yaml {
		tail, field, kind = "", "%s: %s\n", "kind: List"
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value, err := json.Marshal(fields[name])
		if err != nil {
			return err
		}
		if len(fields[name]) > 0 {
			tail += fmt.Sprintf(field, name, l.escape(value))
		}
	}
	if _, err := l.out.WriteString(tail + kind + "\n"); err != nil {
		return err
	}
	return l.out.Flush()
}

// escape takes compact JSON, in which the encoder leaves DEL, the C1 controls and the marks of direction as they are.
func (l *listWriter) escape(text []byte) []byte {
	if !bytes.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return text
	}
	var escaped bytes.Buffer
	for _, r := range string(text) {
		switch {
		case unicode.IsGraphic(r):
			escaped.WriteRune(r)
		case l.yaml:
			fmt.Fprintf(&escaped, `\U%08x`, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&escaped, `\u%04x`, unit)
			}
		}
	}
	return escaped.Bytes()
}
