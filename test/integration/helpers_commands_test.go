package integration_test

import (
	"os"
	"path/filepath"
	"strings"
)

// commandSays runs a command line, checks its exit code and that it prints the parts in order, and returns its output.
func (c *cluster) commandSays(line string, code int, parts ...string) string {
	c.t.Helper()
	result := c.RunCLI(strings.Fields(line)...)
	output := result.Stdout + result.Stderr
	c.t.Logf("$ %s\n%s", line, output)
	if result.ExitCode != code {
		c.t.Fatalf("%s exited with %d, want %d", line, result.ExitCode, code)
	}
	rest := output
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			c.t.Fatalf("%s did not print %q where expected", line, part)
		}
	}
	return output
}

// commandFile writes a config to a file, and returns its path.
func (c *cluster) commandFile(name, spec string) string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "config.yaml")
	c.must(os.WriteFile(path, []byte(configYAML(name, spec)), 0o600))
	return path
}
