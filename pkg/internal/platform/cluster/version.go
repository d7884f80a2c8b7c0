package cluster

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
)

// Version is an API server's, or the oldest of several.
type Version struct {
	// Release is that of the binary.
	Release *version.Version
	// minor is the one that it behaves as.
	minor uint
}

// EmulatedMinor is zero unless the API server behaves as an older minor than its own.
func (v *Version) EmulatedMinor() uint {
	if v.minor < v.Release.Minor() {
		return v.minor
	}
	return 0
}

func (v *Version) String() string {
	if minor := v.EmulatedMinor(); minor != 0 {
		return fmt.Sprintf("%s emulating 1.%d", v.Release, minor)
	}
	return v.Release.String()
}

func (v *Version) equal(other *Version) bool {
	return v.Release.EqualTo(other.Release) && v.minor == other.minor
}

func (v *Version) older(other *Version) *Version {
	oldest := &Version{Release: v.Release, minor: min(v.minor, other.minor)}
	if other.Release.LessThan(v.Release) {
		oldest.Release = other.Release
	}
	return oldest
}

// ReadVersion asks one API server.
func ReadVersion(client discovery.ServerVersionInterface) (*Version, error) {
	info, err := client.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("reading the API server's version: %w", err)
	}
	release, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's version: %w", err)
	}
	v := &Version{Release: release, minor: release.Minor()}
	// Before 1.33 there is no emulationMinor, and minor is the emulated one. Vendors add a plus.
	if minor, err := strconv.ParseUint(strings.TrimSuffix(cmp.Or(info.EmulationMinor, info.Minor), "+"), 10, 0); err == nil && minor != 0 {
		v.minor = min(v.minor, uint(minor))
	}
	return v, nil
}
