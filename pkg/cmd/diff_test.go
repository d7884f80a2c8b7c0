package cmd

import (
	"strings"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
)

func TestDiffNoticesAKeyWithoutShowingIt(t *testing.T) {
	withKey := func(key string) side {
		return side{revision: &operand.Revision{Config: "extenders:\n- tlsConfig:\n    keyData: " + key + "\n    serverName: extender\n"}}
	}
	for name, test := range map[string]struct {
		before, after string
		changed       bool
	}{
		"the same key":            {"c2VjcmV0MQ==", "c2VjcmV0MQ==", false},
		"another key":             {"c2VjcmV0MQ==", "c2VjcmV0Mg==", true},
		"another key, in a block": {"|\n      c2Vj\n      cmV0MQ==", "|\n      c2Vj\n      cmV0Mg==", true},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := diffSides("cluster", withKey(test.before), withKey(test.after))
			if err != nil {
				t.Fatal(err)
			}
			if strings.Contains(text, "c2Vj") || (text != "") != test.changed || strings.Contains(text, "+    keyData: REDACTED (changed)\n") != test.changed {
				t.Errorf("want a redacted change: %t; got:\n%s", test.changed, text)
			}
		})
	}
}
