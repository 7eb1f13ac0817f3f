package ipam

// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString

// Order says which of a pool's free blocks is handed out next. The zero value
// is NextFit. As text it is "nextFit", "lowest", "highest", "bestFit" or "spread".
type Order uint8

// The numbers may be stored, so a new order goes last.
const (
	// NextFit continues after the last block granted and wraps around, as
	// Kubernetes does. That delays the reuse of a released block. A request that
	// sets its own prefix length is placed as by BestFit instead.
	NextFit Order = iota
	// Lowest takes the first free block.
	Lowest
	// Highest takes the last free block, from the top of the last range.
	Highest
	// BestFit takes the start of the smallest free CIDR that has room, and the
	// lowest of equals. It keeps large blocks free, and so suits mixed sizes. The
	// free CIDRs are the [cidr.Range.Prefixes] of what is free in each range.
	BestFit
	// Spread takes the start of the largest free CIDR, and the lowest of equals.
	// That leaves each block room for [Allocator.Resize].
	Spread
)

var orderNames = enum[Order]{typeName: "Order", field: "order", names: []string{"nextFit", "lowest", "highest", "bestFit", "spread"}}

// String returns the text of o.
func (o Order) String() string { return orderNames.string(o) }

// MarshalText returns the text of o.
func (o Order) MarshalText() ([]byte, error) { return orderNames.marshal(o) }

// UnmarshalText parses an order, ignoring case. Empty text gives NextFit.
func (o *Order) UnmarshalText(text []byte) error { return orderNames.unmarshal(o, text) }

// MarshalJSON returns the text of o as a string.
func (o Order) MarshalJSON() ([]byte, error) { return orderNames.marshalJSON(o) }

// UnmarshalJSON reads a string as [Order.UnmarshalText] does. It also reads the
// constant's number, as which Kubernetes' unstructured converter writes such a field.
func (o *Order) UnmarshalJSON(data []byte) error { return orderNames.unmarshalJSON(o, data) }
