package plan

import "errors"

var (
	// ErrInvalid is wrapped by the error for an argument that makes no sense.
	ErrInvalid = errors.New("plan: invalid input")
	// ErrFailed is wrapped by the error of Verify.
	ErrFailed = errors.New("plan: the cluster does not pass")
	// ErrNoRoom is wrapped by the error of Design when the needs do not fit.
	ErrNoRoom = errors.New("plan: no room")
	// ErrNoAddress is wrapped by the error of Cluster.APIAddress.
	ErrNoAddress = errors.New("plan: no address for the API server")
)
