// Package visibility keeps a cluster's pending pods in order, and serves them as the REST storage of the
// visibility API.
//
// A client-go Reflector feeds an [Index] through a [Store]. [NewStorage] answers requests from that index, which
// it gets from a [Source].
package visibility
