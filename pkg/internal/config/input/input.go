// Package input reads the files that commands are given: YAML or JSON, as any editor saves it.
package input

import (
	"context"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

const overridePath = "spec.kubeSchedulerConfig"

// Options say what a bare scheduler file does not.
type Options struct {
	// Name is the config that it belongs to. Without one it is the primary's, unless it runs as a second scheduler.
	Name string
	// Image is the scheduler's, in place of any that stands beside the file.
	Image string
	Wants Wanted
}

// Wanted is what each path must hold.
type Wanted int

// What a command can ask for.
const (
	Configs Wanted = iota
	Groups
	Anything
)

// Contents are what was found in all paths together.
type Contents struct {
	Configs     []Config
	Assignments []Assignment
	// Failures are the files and folders that could not be read, or that lack what is wanted.
	Failures []Failure
}

// Failure is why a file or folder is of no use. Err does not repeat its name.
type Failure struct {
	File string
	Err  error
}

// Config is one config found in a file.
type Config struct {
	// Object is never nil. With Errors it lacks the fields that could not be read.
	Object *v1alpha1.KubeSchedulerOperatorConfig
	File   string
	// Place tells it from others in the file: "document 2", or a ConfigMap and its key.
	Place string
	// Bare says that Object was made from a scheduler file, or from another product's settings.
	Bare bool
	// Problems are about what lies outside spec.kubeSchedulerConfig. Their paths are as the file has them.
	schedconfig.Problems

	// within is the path of a bare file in its document.
	within string
	// configMap holds the bare file, if one does.
	configMap string
	// separate is true for a scheduler that surely runs beside the cluster's own, and beside for one that seems to.
	separate, beside bool
}

// AsWritten returns a problem of Object with its paths as the file has them.
func (c Config) AsWritten(problem schedconfig.Problem) schedconfig.Problem {
	if rest, inOverride := strings.CutPrefix(problem.Path, overridePath); c.Bare && inOverride {
		problem.Path = strings.TrimPrefix(c.within+rest, ".")
		problem.Message = strings.ReplaceAll(problem.Message, overridePath+".", strings.TrimPrefix(c.within+".", "."))
	}
	return problem
}

// Object is a pointer to an API type.
type Object interface {
	metav1.Object
	runtime.Object
}

// Assignment is one node group or pod rule found in a file.
type Assignment struct {
	// Object is never nil. With Errors it lacks the fields that could not be read.
	Object Object
	File   string
	// Errors are unknown fields and wrong types.
	Errors []schedconfig.Problem
}

// Read reads files, folders and, for "-", stdin. A scheduler file becomes the override of a config, wherever it is kept.
// Other kinds are passed over.
func Read(ctx context.Context, paths []string, stdin io.Reader, options Options) Contents {
	all := &finder{}
	found := make([]*finder, len(paths))
	for i, path := range paths {
		found[i] = readPath(ctx, path, stdin)
		all.join(found[i])
	}
	all.link(options)
	for i, path := range paths {
		if err := found[i].lacks(options.Wants); err != nil {
			all.Failures = append(all.Failures, Failure{path, err})
		}
	}
	return all.Contents
}

func newBare(override []byte) Config {
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	config.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(names.ConfigKind))
	config.Spec.KubeSchedulerConfig.Raw = override
	return Config{Object: config, Bare: true}
}
