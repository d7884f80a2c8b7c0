// Package environment stores in the cluster what the operator compiles configs in, and reads it back for the commands.
package environment

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// ConfigMapName is the record's name in the schedulers' namespace. No config's object has a name like it.
const ConfigMapName = names.OperatorName + "-environment"

// Clusters store these, so a field that changes its meaning needs a new recordFormat.
const (
	recordKey    = "environment.json"
	recordFormat = 1
)

type record struct {
	Format            int             `json:"format"`
	APIServerVersion  string          `json:"apiServerVersion"`
	EmulatedMinor     uint            `json:"emulatedMinor,omitempty"`
	ImageVersion      string          `json:"imageVersion,omitempty"`
	Image             string          `json:"image,omitempty"`
	Repository        string          `json:"repository,omitempty"`
	ImagePullSecrets  []string        `json:"imagePullSecrets,omitempty"`
	OperatorImage     string          `json:"operatorImage,omitempty"`
	OpenShift         bool            `json:"openShift"`
	AssignsUID        bool            `json:"assignsUID"`
	IssuesCertificate bool            `json:"issuesCertificate,omitempty"`
	HasControlPlane   bool            `json:"hasControlPlane"`
	PrimaryPreset     v1alpha1.Preset `json:"primaryPreset,omitempty"`
	FeatureGates      map[string]bool `json:"featureGates,omitempty"`
	TLSMinVersion     string          `json:"tlsMinVersion,omitempty"`
	TLSCipherSuites   []string        `json:"tlsCipherSuites,omitempty"`
}

// Encode returns the data of the record's ConfigMap. It holds nothing of any Secret's content.
func Encode(env revisions.Environment) (map[string]string, error) {
	var imageVersion string
	if env.ImageVersion != nil {
		imageVersion = env.ImageVersion.String()
	}
	text, err := json.MarshalIndent(record{
		Format:            recordFormat,
		APIServerVersion:  env.APIServerVersion.String(),
		EmulatedMinor:     env.EmulatedMinor,
		ImageVersion:      imageVersion,
		Image:             env.Image,
		Repository:        env.Repository,
		ImagePullSecrets:  env.ImagePullSecrets,
		OperatorImage:     env.OperatorImage,
		OpenShift:         env.OpenShift,
		AssignsUID:        env.AssignsUID,
		IssuesCertificate: env.IssuesCertificate,
		HasControlPlane:   env.HasControlPlane,
		PrimaryPreset:     env.PrimaryPreset,
		FeatureGates:      env.FeatureGates,
		TLSMinVersion:     env.TLSMinVersion,
		TLSCipherSuites:   env.TLSCipherSuites,
	}, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encoding the environment: %w", err)
	}
	return map[string]string{recordKey: string(text)}, nil
}

// decode refuses a record that is damaged, or of another format.
func decode(data map[string]string) (env revisions.Environment, ok bool) {
	var r record
	if json.Unmarshal([]byte(data[recordKey]), &r) != nil || r.Format != recordFormat {
		return env, false
	}
	apiServer, err := version.ParseGeneric(r.APIServerVersion)
	imageVersion, _ := version.ParseGeneric(r.ImageVersion) // It is nil where there is none.
	return revisions.Environment{
		APIServerVersion:  apiServer,
		EmulatedMinor:     r.EmulatedMinor,
		ImageVersion:      imageVersion,
		Image:             r.Image,
		Repository:        r.Repository,
		ImagePullSecrets:  r.ImagePullSecrets,
		OperatorImage:     r.OperatorImage,
		OpenShift:         r.OpenShift,
		AssignsUID:        r.AssignsUID,
		IssuesCertificate: r.IssuesCertificate,
		HasControlPlane:   r.HasControlPlane,
		PrimaryPreset:     r.PrimaryPreset,
		FeatureGates:      r.FeatureGates,
		TLSMinVersion:     r.TLSMinVersion,
		TLSCipherSuites:   r.TLSCipherSuites,
	}, err == nil
}
