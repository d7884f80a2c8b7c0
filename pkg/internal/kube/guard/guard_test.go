package guard

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

var (
	large = []string{"1e1000000000", "1E+5839201", "-1.5e101", strings.Repeat("7", 1000), strings.Repeat("7", 1000) + "Ki"}
	fine  = []string{"1e-1000000000", " +1e-101\u00a0", ".1e-01000000000", "1e3294967296", "0e1000000000", "0." + strings.Repeat("7", 1000)}
)

func podWith(value string) []byte {
	return fmt.Appendf(nil, `{"metadata":{"name":"a"},"spec":{"containers":[{},{"resources":{"limits":{"cpu": %s ,"memory":"1Gi"}}}]}}`, value)
}

func wantError(t *testing.T, input string, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || len(err.Error()) > 300 {
		t.Errorf("%.60s: got %.400v, want a short error with %q", input, err, text)
	}
}

func TestAQuantityOutOfRangeIsNamed(t *testing.T) {
	values := []string{"1e-1000000000", "1e1000000000", `"1e-1000000000","cpu":"1"`}
	for _, text := range append(large, fine...) {
		values = append(values, `"`+text+`"`)
	}
	for _, value := range values {
		wantError(t, value, Unmarshal(podWith(value), &corev1.Pod{}), "spec.containers[1].resources.limits[cpu]")
	}
	const inlined = `{"spec":{"priority":[{}],"volumes":[{"emptyDir":{"sizeLimit":"1e-1000000000"}}]}}`
	wantError(t, inlined, Unmarshal([]byte(inlined), &corev1.Pod{}), "spec.volumes[0].emptyDir.sizeLimit")
}

func TestAQuantityInRangeIsDecoded(t *testing.T) {
	for _, text := range []string{"100m", "1e-9", "8Ei", "2E", Ceiling, "1e-4294967296", strings.Repeat("0", 1000) + "1"} {
		if err := Unmarshal(podWith(`"`+text+`"`), &corev1.Pod{}); err != nil {
			t.Errorf("%.60s: %v", text, err)
		}
	}
}

func TestTextThatOnlyLooksLikeAQuantityIsKept(t *testing.T) {
	for _, text := range append(large, fine...) {
		data := fmt.Appendf(nil, `{"metadata":{"labels":{"cpu":"%[1]s"}},"limits":{"cpu":"%[1]s"},"spec":{"containers":[{"env":[{"value":"%[1]s"}]}]}}`, text)
		lowered, err := Lower(data, &corev1.Pod{})
		if err != nil || string(lowered) != string(data) || Quantities(data, &corev1.Pod{}) != nil || Numbers(data) != nil || new(YAML).Check(data) != nil {
			t.Errorf("%.60s was refused or changed: %v", text, err)
		}
	}
}

func TestOnlyWhatAClusterCanHoldIsLowered(t *testing.T) {
	for _, text := range large {
		lowered, err := Lower(podWith(`"`+text+`"`), &corev1.Pod{})
		if got := strings.Replace(string(lowered), `"-`, `"`, 1); err != nil || got != string(podWith(`"`+Ceiling+`"`)) || !json.Valid(lowered) {
			t.Errorf("%.60s: got %.200s and %v", text, lowered, err)
		}
	}
	for _, text := range fine {
		_, err := Lower(podWith(`"`+text+`"`), &corev1.Pod{})
		wantError(t, text, err, "limits[cpu]")
	}
}

func TestOnlyAPodWithAHugeAmountIsCopiedToBeSummed(t *testing.T) {
	for text, want := range map[string]string{"1e1000000000": Ceiling, "2": "2"} {
		pod := &corev1.Pod{}
		if err := json.Unmarshal(podWith(`"`+text+`"`), pod); err != nil {
			t.Fatal(err)
		}
		original, summable := pod.DeepCopy(), Summable(pod)
		if got := summable.Spec.Containers[1].Resources.Limits["cpu"]; !reflect.DeepEqual(got, resource.MustParse(want)) || (summable == pod) != (text == want) {
			t.Errorf("%s: got %s", text, &got)
		}
		if !reflect.DeepEqual(pod, original) {
			t.Errorf("%s: the pod was changed", text)
		}
	}
}

func TestANumberThatWouldBecomeZeroIsRefused(t *testing.T) {
	wantError(t, "JSON", Numbers([]byte(`{"a":1e-300,"cpu":1e-1000000000}`)), `after "cpu"`)
	wantError(t, "YAML", new(YAML).Check([]byte("a: 1e-300\nhash: 1e5839201\ncpu: 1e-1000000000")), "line 3")
}

func TestAliasesShareOneAllowance(t *testing.T) {
	half := []byte("a: &a " + strings.Repeat("x", 1<<10) + "\nb: [" + strings.Repeat("*a,", 600) + "]")
	y := YAML{AliasMiB: 1}
	if err := y.Check(half); err != nil {
		t.Fatal(err)
	}
	wantError(t, "a second document", y.Check(half), "limit of 1 MiB")
	wantError(t, "a loop", (&YAML{AliasMiB: 1}).Check([]byte("&a [*a]")), "within its own anchor")
	if err := y.Check([]byte("command: 'a &b *c'")); err != nil {
		t.Errorf("text that looks like an alias: %v", err)
	}
}
