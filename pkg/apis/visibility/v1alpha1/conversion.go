package v1alpha1

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
)

// addConversions teaches a server to read a query string. Clients write one from the JSON tags.
func addConversions(scheme *runtime.Scheme) error {
	return scheme.AddConversionFunc((*url.Values)(nil), (*PendingWorkloadOptions)(nil), func(in, out any, _ conversion.Scope) error {
		return readOptions(*in.(*url.Values), out.(*PendingWorkloadOptions))
	})
}

// readOptions also applies the defaults, because only the query tells limit=0 from no limit.
func readOptions(query url.Values, options *PendingWorkloadOptions) error {
	offset, err := readCount(query, "offset", 0)
	if err != nil {
		return err
	}
	limit, err := readCount(query, "limit", DefaultLimit)
	if err != nil {
		return err
	}
	options.Offset, options.Limit = offset, min(limit, MaxLimit)
	return nil
}

func readCount(query url.Values, name string, absent int64) (int64, error) {
	if !query.Has(name) {
		return absent, nil
	}
	// Out of range, ParseInt returns the nearest int64.
	n, err := strconv.ParseInt(query.Get(name), 10, 64)
	if n < 0 || errors.Is(err, strconv.ErrSyntax) {
		return 0, fmt.Errorf("%s must be a whole number, 0 or more, not %.32q", name, query.Get(name))
	}
	return n, nil
}
