package ipam

import "example.com/cidrplan/cidr"

// Allocation is what one owner holds. It is comparable, and its JSON is a stable
// format, in which an unknown or repeated key is an error. YAML has the same keys.
type Allocation struct {
	Owner string         `json:"owner" yaml:"owner"`
	CIDRs cidr.DualStack `json:"cidrs" yaml:"cidrs"`
	// Pool names the pool that the CIDRs belong to, and is empty if Foreign.
	// On input it is only a hint, for when several pools cover the CIDRs.
	Pool string `json:"pool,omitempty" yaml:"pool,omitempty"`
	// Status is ignored on input.
	Status Status `json:"status" yaml:"status"`
}

// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString

// Status says how an allocation relates to the pools. As text it is "active",
// "draining" or "foreign". The zero value, whose text is empty, is for an
// Allocation without CIDRs.
type Status uint8

const (
	// Active means that the allocation is in a pool that takes new holders.
	Active Status = iota + 1
	// Draining means that it is in a draining pool: its owner has yet to move.
	Draining
	// Foreign means that no single pool covers it, or that it is partly
	// reserved. Its addresses are taken like any others.
	Foreign
)

var statusNames = enum[Status]{typeName: "Status", field: "status", names: []string{"", "active", "draining", "foreign"}}

// String returns the text of s.
func (s Status) String() string { return statusNames.string(s) }

// MarshalText returns the text of s.
func (s Status) MarshalText() ([]byte, error) { return statusNames.marshal(s) }

// UnmarshalText parses a status, ignoring case.
func (s *Status) UnmarshalText(text []byte) error { return statusNames.unmarshal(s, text) }

// MarshalJSON returns the text of s as a string.
func (s Status) MarshalJSON() ([]byte, error) { return statusNames.marshalJSON(s) }

// UnmarshalJSON reads a string as [Status.UnmarshalText] does. It also reads the
// constant's number, as which Kubernetes' unstructured converter writes such a field.
func (s *Status) UnmarshalJSON(data []byte) error { return statusNames.unmarshalJSON(s, data) }
