package ipam

import (
	"encoding/json"
	"math/big"
	"net/netip"

	"example.com/cidrplan/cidr"
)

// Usage says how full one IP family of a pool is: in blocks of the pool's size,
// and in addresses, which suit mixed sizes. The caller owns the numbers, which
// [Allocator.Usage] never leaves nil.
type Usage struct {
	Pool   string      `json:"pool" yaml:"pool"`
	Family cidr.Family `json:"family" yaml:"family"`

	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=number

	// Capacity counts the pool's blocks, except those that are skipped or
	// that overlap a reserved or excluded range.
	Capacity *big.Int `json:"capacity" yaml:"capacity"`

	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=number

	// Free counts those of which no one, in any pool, holds any part.
	Free *big.Int `json:"free" yaml:"free"`
	// Owners counts the pool's own holders that have a block of this family,
	// even in an excluded range. [Foreign] holders belong to no pool and are
	// left out, so Capacity minus Free need not equal Owners.
	Owners int `json:"owners" yaml:"owners"`

	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=number

	// Addresses counts the pool's addresses that are not reserved or excluded.
	// Skipped ones count, since a larger block may have them.
	Addresses *big.Int `json:"addresses" yaml:"addresses"`

	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=number

	// FreeAddresses counts those that no one holds: the size of [Allocator.Free].
	FreeAddresses *big.Int `json:"freeAddresses" yaml:"freeAddresses"`
	// LargestFree is the largest free CIDR that lies within one range, and the
	// lowest of equals. It is the zero Prefix if only skipped addresses are free, or none.
	LargestFree netip.Prefix `json:"largestFree" yaml:"largestFree"`
}

// Equal reports whether u and o have the same values. Package cmp calls it, and
// so does apimachinery after equality.Semantic.AddFunc(ipam.Usage.Equal).
func (u Usage) Equal(o Usage) bool {
	others := o.numbers()
	for i, n := range u.numbers() {
		if x, y := *n, *others[i]; x != y && (x == nil || y == nil || x.Cmp(y) != 0) {
			return false
		}
		*n = *others[i]
	}
	return u == o
}

// plainUsage is Usage without its methods.
type plainUsage Usage

// MarshalJSON encodes the fields as usual. Without it, Kubernetes' unstructured
// converter would write the internals of LargestFree.
func (u Usage) MarshalJSON() ([]byte, error) { return json.Marshal(plainUsage(u)) }

// UnmarshalJSON also reads a count such as 4.722366482869645e+21, since the
// Kubernetes API server keeps numbers above 2^63 as floats.
func (u *Usage) UnmarshalJSON(data []byte) error {
	fields := struct {
		*plainUsage
		Capacity      count `json:"capacity"`
		Free          count `json:"free"`
		Addresses     count `json:"addresses"`
		FreeAddresses count `json:"freeAddresses"`
	}{(*plainUsage)(u), count{&u.Capacity}, count{&u.Free}, count{&u.Addresses}, count{&u.FreeAddresses}}
	return json.Unmarshal(data, &fields)
}

// A count decodes a whole number, in any of JSON's notations, into a field.
type count struct{ field **big.Int }

func (c count) UnmarshalJSON(data []byte) error {
	if n, ok := new(big.Int).SetString(string(data), 10); ok || string(data) == "null" {
		*c.field = n
		return nil
	}
	var f float64
	if err := json.Unmarshal(data, &f); err != nil {
		return err
	}
	*c.field, _ = big.NewFloat(f).Int(nil)
	return nil
}

func (u *Usage) numbers() [4]**big.Int {
	return [...]**big.Int{&u.Capacity, &u.Free, &u.Addresses, &u.FreeAddresses}
}

// Usage returns a row for each pool and family, in config order with the
// primary family first. Its cost follows the size of the config and what has
// changed since the last call, not the number of holders.
func (a *Allocator) Usage() (rows []Usage) {
	a.lock()
	defer a.mu.Unlock()
	for row := range a.space.Usage {
		rows = append(rows, Usage(row))
	}
	return rows
}

// Free returns the addresses in a pool's ranges that are not held, reserved or
// excluded, in the form that [cidr.Merge] gives. The list is empty, and never nil,
// if there are none or the pool does not exist. It ignores block sizes, SkipEnds and
// SkipZeroAnd255, so a free range may be too small for a block.
//
// Its cost grows with the pool's ranges and the size of the result.
func (a *Allocator) Free(pool string) []cidr.Range {
	a.lock()
	defer a.mu.Unlock()
	return a.space.Free(a.space.PoolNamed(pool))
}
