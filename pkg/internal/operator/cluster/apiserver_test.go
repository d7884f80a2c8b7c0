package cluster

import (
	"errors"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func TestDeadlinesWaitForTheCachesAfterAnOutage(t *testing.T) {
	a, now := newAPIServer(&rest.Config{}), time.Now().Add(time.Hour)

	a.noteDial(now, nil)
	if got := a.ConnectedAt(); !got.Equal(now) {
		t.Errorf("after a plain reconnect deadlines count from %s, want %s", got, now)
	}
	a.noteDial(now, errors.New("connection refused"))
	a.noteDial(now.Add(time.Second), nil)
	if got, want := a.ConnectedAt(), now.Add(time.Minute); !got.Equal(want) {
		t.Errorf("after an outage deadlines count from %s, want %s", got, want)
	}
}
