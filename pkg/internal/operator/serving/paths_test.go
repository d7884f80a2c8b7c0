package serving

import (
	"strings"
	"testing"
	"time"
)

func TestWhichPathsAReplicaAnswers(t *testing.T) {
	const key, otherKey = "stored", "restored"
	start := time.Now()
	p := newPaths(func() string { return key })
	p.replace(nil, []string{"/admission/pods"}, start)
	p.replace([]string{"/admission/pods"}, []string{keyedPath(otherKey, "pods")}, start)

	for name, test := range map[string]struct {
		path  string
		after time.Duration
		want  bool
	}{
		"that of the stored key, before it is registered": {path: keyedPath(key, "configs"), want: true},
		"a registered one of another key":                 {path: keyedPath(otherKey, "pods"), after: time.Hour, want: true},
		"one that has just been replaced":                 {path: "/admission/pods", after: linger / 2, want: true},
		"not one that was replaced long ago":              {path: "/admission/pods", after: linger},
		"not one without a token":                         {path: "/admission/configs"},
		"not one with another's token":                    {path: strings.Replace(keyedPath(key, "pods"), "pods", "configs", 1)},
		"not one of another key that is not registered":   {path: keyedPath(otherKey, "configs")},
	} {
		if got := p.answers(test.path, start.Add(test.after)); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	if newPaths(func() string { return "" }).answers(keyedPath("", "pods"), start) {
		t.Error("a replica without a key answers the path of the empty key")
	}
}

func TestOnlyTheFirstKeyIsUsedAtOnce(t *testing.T) {
	first, second, now := strings.Repeat("a", minKeyLength), strings.Repeat("b", minKeyLength), time.Now()
	keys := pathKeys{}
	for i, step := range []struct {
		wait         time.Duration
		stored, want string
	}{
		{0, "", ""}, {0, first, first}, {time.Hour, "", first}, {0, "short", first},
		{0, second, first}, {settle / 2, second, first}, {settle / 2, second, second},
	} {
		now = now.Add(step.wait)
		if keys = keys.seeing(step.stored, now); keys.inUse(now) != step.want {
			t.Errorf("step %d uses %q, want %q", i, keys.inUse(now), step.want)
		}
	}
}

func TestAnEventShowsNoToken(t *testing.T) {
	if got := withoutTokens("path " + keyedPath("key", "pods") + " is denied"); got != "path /admission/pods/TOKEN is denied" {
		t.Errorf("got %q", got)
	}
}
