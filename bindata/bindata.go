// Package bindata holds the built-in scheduler configuration.
package bindata

import "embed"

// Files holds defaults.yaml, long-lease.yaml, and under presets/ the profile of each preset.
//
//go:embed *.yaml presets
var Files embed.FS
