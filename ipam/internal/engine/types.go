package engine

import (
	"errors"
	"fmt"
	"math/big"
	"net/netip"

	"example.com/cidrplan/cidr"
)

// The types here have the fields of their namesakes in package ipam, which
// documents them. So each converts to the other, and the compiler keeps them equal.

// Pool is an ipam.Pool, if O is ipam.Order.
type Pool[O ~uint8] struct {
	Name                     string
	Ranges                   []cidr.Range
	IPv4Bits, IPv6Bits       int
	Draining, Manual         bool
	Order                    O
	SkipEnds, SkipZeroAnd255 bool
	Exclude                  []cidr.Range
}

// Order is an ipam.Order.
type Order uint8

// The orders, and how many there are.
const (
	NextFit Order = iota
	Lowest
	Highest
	BestFit
	Spread
	orderCount
)

// Status is an ipam.Status.
type Status uint8

// The statuses.
const (
	Active Status = iota + 1
	Draining
	Foreign
)

// Request is an ipam.Request.
type Request struct {
	Owner              string
	Pools              []string
	Families           []cidr.Family
	IPv4Bits, IPv6Bits int
	Within             []cidr.Range
}

// Usage is an ipam.Usage.
type Usage struct {
	Pool                     string
	Family                   cidr.Family
	Capacity, Free           *big.Int
	Owners                   int
	Addresses, FreeAddresses *big.Int
	LargestFree              netip.Prefix
}

// Error is an ipam.Error. It has no methods, so it cannot reach a caller unconverted.
type Error struct {
	Pool, Field, Holder string
	Family              cidr.Family
	Err                 error
	Detail              string
}

// The kinds of Error.
var (
	ErrExhausted = errors.New("ipam: out of addresses")
	ErrNoPool    = errors.New("ipam: no eligible pool")
	ErrConflict  = errors.New("ipam: conflict")
	ErrInvalid   = errors.New("ipam: invalid input")
)

// Errorf returns an Error of this kind.
func Errorf(kind error, format string, args ...any) *Error {
	return &Error{Err: kind, Detail: fmt.Sprintf(format, args...)}
}

// Invalidf returns an ErrInvalid about a field.
func Invalidf(field, format string, args ...any) *Error {
	err := Errorf(ErrInvalid, format, args...)
	err.Field = field
	return err
}

func (e *Error) inFamily(f cidr.Family) *Error {
	e.Family = f
	return e
}
