package cidr

import (
	"errors"
	"fmt"
)

// Every error from this package wraps one of these.
var (
	// ErrInvalid means that an argument is malformed or out of range.
	ErrInvalid = errors.New("cidr: invalid value")
	// ErrNoRoom means that the address or block asked for does not fit.
	ErrNoRoom = errors.New("cidr: no room")
)

// ParseError describes text that a parser rejected. It is returned as a
// pointer and wraps [ErrInvalid].
type ParseError struct {
	Input      string // the text, or the item of a list that is at fault
	Reason     string // what is wrong with it
	Suggestion string // what was likely meant, in a form that parses; may be empty
}

// Error returns the quoted input, the reason and any suggestion.
func (e *ParseError) Error() string {
	msg := fmt.Sprintf("cidr: %q: %s", e.Input, e.Reason)
	if e.Suggestion != "" {
		msg += "; did you mean " + e.Suggestion + "?"
	}
	return msg
}

// Unwrap returns [ErrInvalid].
func (e *ParseError) Unwrap() error { return ErrInvalid }

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

func noRoomf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNoRoom, fmt.Sprintf(format, args...))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
