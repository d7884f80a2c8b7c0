package fetch

import (
	"fmt"
	"net"
	"net/http"
)

// encrypted refuses plain HTTP off loopback. The library would fall back to it for private addresses and for names
// that end in .local, and what comes back is a program that the user then runs.
type encrypted struct{ next http.RoundTripper }

func (e encrypted) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	if request.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("refusing plain HTTP to %s", host)
	}
	return e.next.RoundTrip(request)
}
