// Package cause holds the private part of an ipam.Error, so that ipam/assign
// can make such errors without ipam exporting a constructor.
package cause

// Cause is embedded in an error type, under an unexported alias. It promotes no
// exported name.
type Cause struct {
	kind   error
	detail string
}

// Carrier is a pointer to a struct that embeds Cause.
type Carrier interface{ self() *Cause }

func (c *Cause) self() *Cause { return c }

// Set gives err its sentinel and the text that follows it.
func Set(err Carrier, kind error, detail string) { *err.self() = Cause{kind, detail} }

// Get returns what Set stored.
func Get(err Carrier) (kind error, detail string) { //nolint:revive,staticcheck // kind is data, not a failure
	return err.self().kind, err.self().detail
}
