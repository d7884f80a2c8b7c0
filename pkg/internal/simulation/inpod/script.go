package inpod

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/drill"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/explain"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// scriptFormat must change with the meaning of a script or a line, since a command may be of another release than
// the operator's image.
const scriptFormat = 2

// script is what the pod's program is told of its job.
type script struct {
	Format      int                     `json:"format"`
	Pod         string                  `json:"pod"`
	Address     string                  `json:"address"`
	Credentials apiserver.Credentials   `json:"credentials"`
	Schedulers  []scheduler.Description `json:"schedulers"`
	Beside      int                     `json:"beside,omitempty"`
	Elsewhere   []string                `json:"elsewhere,omitempty"`
	Options     simulation.Options      `json:"options"`
	Drill       *drill.Options          `json:"drill,omitempty"`
	Explain     *explain.Options        `json:"explain,omitempty"`
	// These are Options.WhatIf, which has no JSON form.
	Scale        []cluster.Scale `json:"scale,omitempty"`
	Add          []addition      `json:"add,omitempty"`
	WithoutNodes *string         `json:"withoutNodes,omitempty"`
}

type addition struct {
	Kind schema.GroupVersionKind `json:"kind"`
	Data []byte                  `json:"data"`
}

func (j Job) encodeScript() ([]byte, error) {
	s := script{Format: scriptFormat, Pod: j.Name, Address: j.address(), Credentials: j.Credentials, Elsewhere: j.Elsewhere, Options: j.Options, Drill: j.Drill, Explain: j.Explain}
	s.Schedulers, s.Beside, s.Scale = j.descriptions(), j.Beside, j.Options.WhatIf.Scale
	for _, object := range j.Options.WhatIf.Add {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return nil, err
		}
		encoded, err := snapshot.Encode(object)
		if err != nil {
			return nil, err
		}
		s.Add = append(s.Add, addition{Kind: kinds[0], Data: encoded.Data})
	}
	if selector := j.Options.WhatIf.WithoutNodes; selector != nil {
		s.WithoutNodes = ptr.To(selector.String())
	}
	return json.Marshal(s)
}

// decodeScript completes Options.
func decodeScript(data []byte) (s script, err error) {
	// Another format may not decode, but its number does.
	if err = json.Unmarshal(data, &s); s.Format != scriptFormat {
		return s, fmt.Errorf("the job has format %d, and the operator's image reads %d; use the command of the operator's release", s.Format, scriptFormat)
	} else if err != nil {
		return s, err
	}
	for _, added := range s.Add {
		object, err := snapshot.Decode(added.Kind, snapshot.Object{Data: added.Data})
		if err != nil {
			return s, err
		}
		s.Options.WhatIf.Add = append(s.Options.WhatIf.Add, object)
	}
	if s.Options.WhatIf.Scale = s.Scale; s.WithoutNodes != nil {
		s.Options.WhatIf.WithoutNodes, err = labels.Parse(*s.WithoutNodes)
	}
	return s, err
}
