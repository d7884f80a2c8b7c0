package fetch

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

const (
	pathInImage = "/usr/local/bin/" + program
	// maxLayerBytes bounds an unpacked layer. Upstream's largest has less than 100 MiB.
	maxLayerBytes = 1 << 30
)

var errTooLarge = fmt.Errorf("a layer is larger than %d MiB", maxLayerBytes>>20)

func download(ctx context.Context, ref name.Reference, to io.Writer) error {
	platform := v1.Platform{OS: "linux", Architecture: runtime.GOARCH}
	image, err := remote.Image(ref, remote.WithContext(ctx), remote.WithPlatform(platform),
		remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(encrypted{remote.DefaultTransport}))
	if err != nil {
		return err
	}
	// WithPlatform only chooses from an index.
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	if config.OS != platform.OS || config.Architecture != platform.Architecture {
		return fmt.Errorf("it is for %q, and this machine is %s", config.OS+"/"+config.Architecture, platform)
	}
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	for _, layer := range slices.Backward(layers) {
		if found, err := extract(layer, to); found || err != nil {
			return err
		}
	}
	return errors.New("it has no " + pathInImage)
}

func extract(layer v1.Layer, to io.Writer) (found bool, err error) {
	content, err := layer.Uncompressed()
	if err != nil {
		return false, err
	}
	defer func() { _ = content.Close() }()
	limited := &io.LimitedReader{R: content, N: maxLayerBytes}
	if found, err = copyProgram(tar.NewReader(limited), to); found && err == nil {
		// A layer's digest is checked only at its end.
		_, err = io.Copy(io.Discard, limited)
	}
	if limited.N == 0 {
		return false, errTooLarge
	}
	return found, err
}

func copyProgram(archive *tar.Reader, to io.Writer) (found bool, err error) {
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		case path.Join("/", header.Name) != pathInImage:
			continue
		case header.Typeflag != tar.TypeReg:
			return false, errors.New(pathInImage + " is not a regular file")
		case header.Size > maxLayerBytes:
			return false, errTooLarge
		}
		_, err = io.Copy(to, archive)
		return true, err
	}
}
