package diff

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"github.com/pmezard/go-difflib/difflib"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// side is what a config comes to. Where none runs, its revision is nil.
type side struct {
	label    string
	revision *revisions.Revision
	// settings is nil where there is no config.
	settings map[string]string
	// stored is true for a revision as the operator made it, which alone knows the content of its Secrets.
	stored bool
}

// pair is the two sides of one config.
type pair struct {
	name          string
	before, after side
}

// fileSide is what a config comes to where the nodes are not known.
func fileSide(v filecheck.Verdict) side {
	s := side{label: printer.Escape(filecheck.SourceOf(v.File)), revision: v.Revision, settings: revisions.Settings(&v.Config.Spec)}
	if v.Config.Spec.ManagementState == operatorv1alpha1.Removed {
		s.revision = nil
	}
	return s
}

func diffSides(name string, before, after side) (string, error) {
	old, err := before.parts(side{})
	if err != nil {
		return "", err
	}
	updated, err := after.parts(before)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, part := range []string{"configuration", "pod", "settings"} {
		err := difflib.WriteUnifiedDiff(&text, difflib.UnifiedDiff{
			A: slices.Collect(strings.Lines(old[part])), FromFile: fmt.Sprintf("%s/%s (%s)", name, part, before.label),
			B: slices.Collect(strings.Lines(updated[part])), ToFile: fmt.Sprintf("%s/%s (%s)", name, part, after.label),
			Context: 3,
		})
		if err != nil {
			return "", err
		}
	}
	return text.String(), nil
}

// parts returns the texts to compare. A private key or a Secret that differs from earlier's is marked.
func (s side) parts(earlier side) (map[string]string, error) {
	parts := map[string]string{}
	for _, field := range slices.Sorted(maps.Keys(s.settings)) {
		parts["settings"] += field + ": " + s.settings[field] + "\n"
	}
	if s.revision == nil {
		return parts, nil
	}
	file, err := schedconfig.Redact([]byte(s.revision.Config))
	if err != nil {
		return nil, err
	}
	parts["configuration"] = string(file)
	if earlier.revision != nil {
		parts["configuration"] = markChangedKeys(string(file), privateKeys(earlier.revision), privateKeys(s.revision))
	}

	pod := struct {
		corev1.PodSpec
		Annotations  map[string]string `json:"annotations"`
		SecretMounts []string          `json:"secretMounts,omitempty"`
	}{PodSpec: s.revision.Template.Spec, Annotations: s.revision.Template.Annotations}
	for _, mount := range s.revision.Mounts {
		line := mount.Name
		if s.stored && earlier.stored && slices.Contains(revisions.ChangedSecrets(earlier.revision, s.revision), mount.Name) {
			line += " (content changed)"
		}
		pod.SecretMounts = append(pod.SecretMounts, line)
	}
	document, err := yaml.Marshal(pod)
	parts["pod"] = string(document)
	return parts, err
}

// keyLine matches an inline private key in a merged file, redacted or not. Base64 with line breaks is a block.
var keyLine = regexp.MustCompile(`(?m)^[ -]*keyData: .*(\n +[\w+/=]+$)*`)

func privateKeys(revision *revisions.Revision) []string {
	return keyLine.FindAllString(revision.Config, -1)
}

func markChangedKeys(redacted string, before, after []string) string {
	n := -1
	return keyLine.ReplaceAllStringFunc(redacted, func(line string) string {
		if n++; n < min(len(before), len(after)) && before[n] != after[n] {
			return line + " (changed)"
		}
		return line
	})
}
