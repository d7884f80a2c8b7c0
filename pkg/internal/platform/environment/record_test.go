package environment

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
)

// storedRecord is as clusters have it, and must stay readable.
const storedRecord = `{"format":1,"apiServerVersion":"1.34.3","emulatedMinor":33,"imageVersion":"1.34.1","image":"release/scheduler:1","repository":"mirror/scheduler",
"imagePullSecrets":["pull"],"operatorImage":"operator:1",
"openShift":true,"assignsUID":true,"issuesCertificate":true,"hasControlPlane":true,"primaryPreset":"NoScoring",
"featureGates":{"A":false},"tlsMinVersion":"VersionTLS12","tlsCipherSuites":["TLS_A"]}`

func TestTheRecordHoldsEveryFieldButTheSecrets(t *testing.T) {
	env, ok := decode(map[string]string{recordKey: storedRecord})
	if !ok || !env.APIServerVersion.EqualTo(version.MustParse("1.34.3")) {
		t.Fatalf("read %+v, ok: %t", env, ok)
	}
	for field, value := range reflect.ValueOf(env).Fields() {
		if value.IsZero() != (field.Name == "Secret") {
			t.Errorf("%s is %v", field.Name, value)
		}
	}
	data, err := Encode(env)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(strings.Fields(data[recordKey]), ""), strings.ReplaceAll(storedRecord, "\n", ""); got != want {
		t.Errorf("wrote %s, want %s", got, want)
	}
}

func TestAnUnusableRecordIsRefused(t *testing.T) {
	for _, text := range []string{"", "{", `{"format":1}`, `{"format":2,"apiServerVersion":"1.34.3"}`} {
		if _, ok := decode(map[string]string{recordKey: text}); ok {
			t.Errorf("%q was accepted", text)
		}
	}
}
