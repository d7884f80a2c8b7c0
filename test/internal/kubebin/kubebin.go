// Package kubebin finds the Kubernetes binaries that the tests run.
package kubebin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Dir returns the folder that holds etcd, kube-apiserver, kube-controller-manager, kube-scheduler and kubectl:
// $KUBE_BIN_DIR, or else the one that `make kube-binaries` chose last.
func Dir() (string, error) {
	if dir := os.Getenv("KUBE_BIN_DIR"); dir != "" {
		dir, err := complete(dir)
		if err != nil {
			return "", fmt.Errorf("KUBE_BIN_DIR: %w", err)
		}
		return dir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("set KUBE_BIN_DIR: %w", err)
	}
	dir, err := complete(filepath.Join(cache, "kube-scheduler-operator", "current"))
	if err != nil {
		return "", fmt.Errorf("no Kubernetes binaries; run `make kube-binaries` or set KUBE_BIN_DIR: %w", err)
	}
	return dir, nil
}

// complete resolves links, so that a running test keeps its version when the cache moves to another.
func complete(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	return filepath.EvalSymlinks(dir)
}
