package cmd

import (
	"strings"
	"testing"
)

func runOffline(t *testing.T, line, stdin string) (output string, code int) {
	t.Helper()
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	var text strings.Builder
	code = Main(strings.Fields(line), strings.NewReader(stdin), &text, &text)
	return text.String(), code
}
