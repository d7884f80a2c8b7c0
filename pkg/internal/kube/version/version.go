// Package version says which build of the operator this is, and under which name it runs.
package version

import "runtime/debug"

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
