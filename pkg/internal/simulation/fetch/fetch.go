// Package fetch takes kube-scheduler out of an image, and keeps it in the user's cache folder.
package fetch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

const program = "kube-scheduler"

// Scheduler returns the path of an image's kube-scheduler for this machine. Only the first call for an image uses the
// network, so a tag that moves is not followed. The caller decides whether the program may be run.
func Scheduler(ctx context.Context, image string, progress io.Writer) (path string, err error) {
	switch path, err = cached(ctx, image, progress); {
	case err == nil:
		return path, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	default:
		return "", fmt.Errorf("cannot take %s from the image %s: %w", program, image, err)
	}
}

func cached(ctx context.Context, image string, progress io.Writer) (string, error) {
	if runtime.GOOS != "linux" {
		return "", fmt.Errorf("it is a Linux program, and this machine runs %s", runtime.GOOS)
	}
	ref, err := name.ParseReference(image)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, names.OperatorName, fmt.Sprintf("%s-%s-%x", program, runtime.GOARCH, sha256.Sum256([]byte(ref.Name()))))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if progress != nil {
		fmt.Fprintf(progress, "Downloading %s from %s into %s. This is needed only once.\n", program, image, filepath.Dir(path))
	}
	return path, writeProgram(path, func(to io.Writer) error { return download(ctx, ref, to) })
}

// writeProgram leaves either the whole file or nothing, also when several processes call it at once.
func writeProgram(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(write(file), file.Chmod(0o700), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
