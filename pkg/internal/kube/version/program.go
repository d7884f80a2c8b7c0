package version

import (
	"os"
	"path/filepath"
	"strings"
)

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
