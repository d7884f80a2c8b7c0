// Package version says which build of the operator this is, and under which name it runs.
package version

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
)

// version is set by the linker: -ldflags "-X .../pkg/internal/kube/version.version=v1.2.3".
var version string

// Get returns the version given at build time, or else the one that the Go toolchain recorded.
func Get() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

const completerName = "kubectl_complete-scheduler"

func fileName() string { return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") }

// Program is what the user types to run this binary, which kubectl and oc find as a plugin by its file's name.
func Program() string {
	switch fileName() {
	case "kubectl-scheduler", completerName:
		return "kubectl scheduler"
	case "oc-scheduler":
		return "oc scheduler"
	default:
		return "kube-scheduler-operator"
	}
}

// CompletesForKubectl says whether the binary runs under the name by which kubectl asks a plugin for completions.
func CompletesForKubectl() bool { return fileName() == completerName }
