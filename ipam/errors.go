package ipam

import (
	"errors"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/internal/engine"
)

// The kinds of [Error], for use with [errors.Is].
var (
	// ErrExhausted means that no eligible pool has room. A release or a new
	// pool may change that.
	ErrExhausted = errExhausted() // "ipam: out of addresses"
	// ErrNoPool means that no pool may serve the request.
	ErrNoPool = errNoPool() // "ipam: no eligible pool"
	// ErrConflict means that a block is held or reserved, or that an owner
	// holds other blocks than it asks for.
	ErrConflict = errConflict() // "ipam: conflict"
	// ErrInvalid means that a config, a request or a list is invalid.
	ErrInvalid = errInvalid() // "ipam: invalid input"
)

// These keep the internal package out of the documentation, as in io/fs.
func errExhausted() error { return engine.ErrExhausted }
func errNoPool() error    { return engine.ErrNoPool }
func errConflict() error  { return engine.ErrConflict }
func errInvalid() error   { return engine.ErrInvalid }

// Error says why a call failed. It is returned as a pointer, and wraps
// [ErrExhausted], [ErrNoPool], [ErrConflict] or [ErrInvalid]. Fields that do not
// apply are zero.
type Error struct {
	Pool   string      // the pool at fault; on exhaustion, the first one tried
	Field  string      // the field at fault, as JSON names it: "ipv4Bits", "owner"
	Holder string      // the owner of the conflicting blocks
	Family cidr.Family // the family at fault; on exhaustion, the one that Pool ran out of

	Err    error  // the kind, which Unwrap returns
	Detail string // the cause and the remedy, for people
}

// Error names the value at fault, the cause and the remedy.
func (e *Error) Error() string {
	if e.Err == nil {
		return "ipam: error"
	}
	parts := []string{e.Err.Error()}
	if errors.Is(e.Err, ErrInvalid) {
		if e.Pool != "" {
			parts = append(parts, "pool "+strconv.Quote(e.Pool))
		}
		parts = append(parts, e.Field)
	}
	return strings.Join(append(parts, e.Detail), ": ")
}

// Unwrap returns the kind of e.
func (e *Error) Unwrap() error { return e.Err }

func conflictf(format string, args ...any) *Error {
	return (*Error)(engine.Errorf(ErrConflict, format, args...))
}

func invalidf(field, format string, args ...any) *Error {
	return (*Error)(engine.Invalidf(field, format, args...))
}

func errListedWithoutOwner(i, count int) *Error {
	return invalidf("owner", "is empty in allocation %d of %d; give each a stable key, such as a UID", i+1, count)
}

func errListedTwice(owner string) *Error {
	err := invalidf("owner", "%q is listed twice; list each owner once, or use package assign for owners with several blocks", owner)
	err.Holder = owner
	return err
}
