// Package manifests embeds the release payload, from which the install for plain Kubernetes is derived.
package manifests

import "embed"

// FS holds the payload's YAML files, which apply in the order of their names.
//
//go:embed *.yaml
var FS embed.FS
