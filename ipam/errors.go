package ipam

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
)

// The kinds of [Error], for use with [errors.Is].
var (
	// ErrExhausted means that no eligible pool has room. A release or a new
	// pool may change that.
	ErrExhausted = errors.New("ipam: out of addresses")
	// ErrNoPool means that no pool may serve the request.
	ErrNoPool = errors.New("ipam: no eligible pool")
	// ErrConflict means that a claimed block is not to be had.
	ErrConflict = errors.New("ipam: conflict")
	// ErrInvalid means that a config, a request or a list makes no sense.
	ErrInvalid = errors.New("ipam: invalid input")
)

// Error says why a call failed, which then changed nothing. It is returned as
// a pointer, and wraps [ErrExhausted], [ErrNoPool], [ErrConflict] or
// [ErrInvalid]. Fields that do not apply are zero, and the zero Error wraps
// nothing. It is safe for concurrent readers.
type Error struct {
	Pool   string      // the pool at fault; on exhaustion, the first one tried
	Field  string      // the field at fault, as JSON names it: "ipv4Bits", "owner"
	Holder string      // the owner whose holding is in the way
	Family cidr.Family // the family at fault; on exhaustion, the one that Pool ran out of

	kind   error
	detail string
}

// Error names the value at fault, the cause and the remedy.
func (e *Error) Error() string {
	if e.kind == nil {
		return "ipam: error"
	}
	parts := []string{e.kind.Error()}
	if errors.Is(e.kind, ErrInvalid) {
		if e.Pool != "" {
			parts = append(parts, "pool "+strconv.Quote(e.Pool))
		}
		parts = append(parts, e.Field)
	}
	return strings.Join(append(parts, e.detail), ": ")
}

// Unwrap returns the kind of e.
func (e *Error) Unwrap() error { return e.kind }

func errorf(kind error, format string, args ...any) *Error {
	return &Error{kind: kind, detail: fmt.Sprintf(format, args...)}
}

func invalidf(field, format string, args ...any) *Error {
	err := errorf(ErrInvalid, format, args...)
	err.Field = field
	return err
}

func (e *Error) inFamily(f cidr.Family) *Error {
	e.Family = f
	return e
}

func errNoOwner() *Error {
	return invalidf("owner", "is empty; give a key that is stable and never reused, such as a UID")
}

// brief joins items, or the first few of them: a config may have thousands.
func brief(items []string) string {
	const most = 8
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
