package recommend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// fileOf returns a candidate in the format that the platform takes.
func (st *study) fileOf(c *candidate) (string, error) {
	if st.For == EKS {
		strategy := *st.space.tuning(c.settings).Strategy
		if len(strategy.Resources) == 0 {
			strategy.Resources = []configv1.ResourceSpec{{Name: string(corev1.ResourceCPU), Weight: 1}, {Name: string(corev1.ResourceMemory), Weight: 1}}
		}
		data, err := json.Marshal(map[string]map[string]configv1.ScoringStrategy{"nodeResourcesFit": {"scoringStrategy": strategy}})
		return string(data) + "\n", err
	}
	reasons := st.reasons(c.settings)
	if st.For == Operator {
		c.config.APIVersion, c.config.Kind = v1alpha1.GroupVersion.String(), "KubeSchedulerOperatorConfig"
		document, err := input.Encode(c.config, revisions.Smallest(c.config, c.revision, st.Env))
		if err != nil {
			return "", err
		}
		return annotate(document, reasons)
	}
	profiles, err := schedconfig.OnlyProfiles(c.revision.Config)
	if err != nil {
		return "", err
	}
	raw, err := annotate([]byte(profiles), reasons)
	return "apiVersion: aks.azure.com/v1alpha1\nkind: SchedulerConfiguration\nmetadata:\n  name: upstream\nspec:\n  rawConfig: |\n    " +
		strings.ReplaceAll(strings.TrimSpace(raw), "\n", "\n    ") + "\n", err
}

// reasons has a comment for each field, by its name, and for each plugin, by its list and name.
func (st *study) reasons(s settings) map[string]string {
	reasons := map[string]string{
		"preset":                    "Pods go to the busiest node that has room, so that other nodes stay empty.",
		"scoringStrategy":           "Fuller nodes score higher, so that other nodes stay empty.",
		"requestedToCapacityRatio":  "Nearly full nodes pull hardest.",
		"percentageOfNodesToScore":  "The best node is found even when it is not in the scheduler's usual sample.",
		"enabled/" + fitPlugin:      "Packing must outvote the scorers that spread.",
		"enabled/" + balancePlugin:  "CPU and memory fill at the same pace, so that neither is stranded.",
		"disabled/" + balancePlugin: "It would send pods to emptier nodes.",
		"enabled/" + spreadPlugin:   "Keeping replicas apart must outvote packing.",
		"enabled/" + affinityPlugin: "The cheaper node types must fill first.",
	}
	if s.cpu != s.memory || s.gpu > 0 {
		reasons["scoringStrategy/resources"] = "These weights left the fewest nodes in use for this cluster's pods."
	}
	if s.spread > 0 {
		reasons["defaultConstraints"] = "Replicas without constraints of their own stay apart where there is room. None is ever kept Pending."
	}
	if s.affinity > 0 {
		reasons["preferredDuringSchedulingIgnoredDuringExecution"] = fmt.Sprintf("Prefer %s.", st.space.rankings[s.ranking].words)
	}
	return reasons
}

// annotate puts the comments into a document. It also leads each entry with its name, and folds short ones into a line.
func annotate(document []byte, reasons map[string]string) (string, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return "", err
	}
	var walk func(node *yaml.Node, within string)
	walk = func(node *yaml.Node, within string) {
		if node.Kind != yaml.MappingNode {
			for _, item := range node.Content {
				walk(item, within)
			}
			if node.Kind == yaml.SequenceNode && isFlat(node) {
				node.Style = yaml.FlowStyle
			}
			return
		}
		pairs := slices.Collect(slices.Chunk(node.Content, 2))
		slices.SortStableFunc(pairs, func(a, b []*yaml.Node) int { return falseFirst(!leads(a[0].Value), !leads(b[0].Value)) })
		for _, pair := range pairs {
			key := pair[0]
			if key.HeadComment = cmp.Or(reasons[within+"/"+key.Value], reasons[key.Value]); key.Value == "name" {
				node.HeadComment = reasons[within+"/"+pair[1].Value]
			}
			walk(pair[1], key.Value)
		}
		if node.Content = slices.Concat(pairs...); within != "" && within != "spec" && within != "scoringStrategy" && isFlat(node) {
			node.Style = yaml.FlowStyle
		}
	}
	walk(&root, "")
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := cmp.Or(encoder.Encode(&root), encoder.Close())
	return out.String(), err
}

func leads(key string) bool {
	return slices.Contains([]string{"name", "schedulerName", "preset", "type", "weight"}, key)
}

// isFlat is true of scalars and lists of them, without comments.
func isFlat(node *yaml.Node) bool {
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool {
		return child.HeadComment != "" || child.Kind != yaml.ScalarNode && (child.Kind != yaml.SequenceNode || child.Style != yaml.FlowStyle)
	})
}
