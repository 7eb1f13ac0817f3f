package ipam

import "example.com/cidrplan/cidr"

// Allocation is what one owner holds. The zero value holds nothing. It is a
// comparable value, safe for concurrent use. Its JSON is a stable format.
type Allocation struct {
	Owner string         `json:"owner"`
	CIDRs cidr.DualStack `json:"cidrs"`
	// Pool names the pool that the holding belongs to; none if it is Foreign.
	// On input it is only a hint, for when several pools cover the CIDRs.
	Pool string `json:"pool,omitempty"`
	// Status is ignored on input.
	Status Status `json:"status"`
}

// Status says how a holding stands with the pools. The zero value is for an
// Allocation that holds nothing. As text it is "active", "draining",
// "foreign", or empty for the zero value. It is safe for concurrent use.
type Status uint8

const (
	// Active is a holding in a pool that takes new holders.
	Active Status = iota + 1
	// Draining is a holding in a draining pool: its owner has yet to move.
	Draining
	// Foreign is a holding that no one pool covers, or that is partly
	// reserved. Its addresses are taken like any others.
	Foreign
)

var statusNames = enum[Status]{typeName: "Status", field: "status", names: []string{"", "active", "draining", "foreign"}}

// String returns the text of s.
func (s Status) String() string { return statusNames.string(s) }

// MarshalText returns the text of s.
func (s Status) MarshalText() ([]byte, error) { return statusNames.marshal(s) }

// UnmarshalText reads a status in any case.
func (s *Status) UnmarshalText(text []byte) error { return statusNames.unmarshal(s, text) }
