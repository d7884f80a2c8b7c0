package kubelet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/process"
)

func (k *Kubelet) serveLogs(ctx context.Context, cert tls.Certificate) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.containerLogs)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, TLSConfig: &tls.Config{
		Certificates: []tls.Certificate{cert},
		ClientCAs:    k.config.CA,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		MinVersion:   tls.VersionTLS12,
	}}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.ServeTLS(k.config.Listener, "", "") // It returns only once closed.
}

func (k *Kubelet) containerLogs(w http.ResponseWriter, request *http.Request) {
	r := k.runner(cache.NewObjectName(request.PathValue("namespace"), request.PathValue("pod")))
	if r == nil {
		return // An ordinary pod prints nothing.
	}
	query := request.URL.Query()
	if query.Get("follow") == "true" {
		http.Error(w, "the sandbox cannot follow logs", http.StatusBadRequest)
		return
	}
	attempt, err := r.loggedAttempt(query.Get("previous") == "true")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	limit := func(name string) int {
		if n, err := strconv.Atoi(query.Get(name)); err == nil {
			return n
		}
		return math.MaxInt
	}
	log := process.Tail(r.logPath(attempt), limit("tailLines"))
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, log[:min(len(log), limit("limitBytes"))]) // The reader may have left.
}

// loggedAttempt picks the run whose log is asked for. While a container waits to restart, its last run is both the
// current and the previous one.
func (r *runner) loggedAttempt(previous bool) (int32, error) {
	status := r.snapshot().container
	waiting, ranBefore := status.State.Waiting, status.LastTerminationState.Terminated != nil
	switch {
	case previous && !ranBefore:
		return 0, fmt.Errorf("previous terminated container %q in pod %q not found", status.Name, r.pod.Name)
	case waiting != nil && !ranBefore:
		return 0, fmt.Errorf("container %q in pod %q is waiting to start: %s", status.Name, r.pod.Name, waiting.Reason)
	case previous && waiting == nil:
		return status.RestartCount - 1, nil
	default:
		return status.RestartCount, nil
	}
}

func (r *runner) logPath(attempt int32) string {
	return filepath.Join(r.dir, fmt.Sprintf("%d.log", attempt))
}

func (r *runner) wholeLog() (string, error) {
	var whole strings.Builder
	for attempt := int32(0); ; attempt++ {
		log, err := os.ReadFile(r.logPath(attempt))
		if errors.Is(err, fs.ErrNotExist) {
			return whole.String(), nil
		} else if err != nil {
			return "", err
		}
		whole.Write(log)
	}
}
