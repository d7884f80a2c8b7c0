package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// Root returns the root of the checkout that the working directory is in.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the sandbox must run inside a checkout of " + operatorName)
}

// OperatorBinary returns $OPERATOR_BIN, or else builds the operator, once a process.
var OperatorBinary = sync.OnceValues(func() (string, error) {
	if binary := os.Getenv("OPERATOR_BIN"); binary != "" {
		return filepath.Abs(binary)
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", "test")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	// Test processes share the file, so that only the first of them has to link it.
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	if output, err := exec.Command("go", "-C", root, "build", "-o", dir, "./cmd/"+operatorName).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the operator: %w\n%s", err, output)
	}
	return filepath.Join(dir, operatorName), nil
})
