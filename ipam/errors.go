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
	// ErrConflict means that a claimed block is held or reserved.
	ErrConflict = errors.New("ipam: conflict")
	// ErrInvalid means that a config, a request or a list is invalid.
	ErrInvalid = errors.New("ipam: invalid input")
)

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

func errorf(kind error, format string, args ...any) *Error {
	return &Error{Err: kind, Detail: fmt.Sprintf(format, args...)}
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

// maxListed is how many items a message lists. A config may have thousands.
const maxListed = 8

// listFirst joins the first few of count items. Unlike phrase.List it needs no
// slice, and shows enough to explain each pool of a usual config.
func listFirst(count int, item func(i int) string) string {
	items := make([]string, min(count, maxListed))
	for i := range items {
		items[i] = item(i)
	}
	return joinWithRest(items, count-len(items))
}

// joinWithRest joins items, and says how many more were left out.
func joinWithRest(items []string, rest int) string {
	if rest > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(items, ", "), rest)
	}
	return strings.Join(items, ", ")
}
