package ipam

import (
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
	// Capacity counts the pool's blocks, except those that are skipped or
	// that overlap a reserved or excluded range.
	Capacity *big.Int `json:"capacity" yaml:"capacity"`
	// Free counts those of which no one, in any pool, holds any part.
	Free *big.Int `json:"free" yaml:"free"`
	// Owners counts the pool's own holders that have a block of this family,
	// even in an excluded range. [Foreign] holders belong to no pool and are
	// left out, so Capacity minus Free need not equal Owners.
	Owners int `json:"owners" yaml:"owners"`
	// Addresses counts the pool's addresses that are not reserved or excluded.
	// Skipped ones count, since a larger block may have them.
	Addresses *big.Int `json:"addresses" yaml:"addresses"`
	// FreeAddresses counts those that no one holds: the size of [Allocator.Free].
	FreeAddresses *big.Int `json:"freeAddresses" yaml:"freeAddresses"`
	// LargestFree is the largest free CIDR that lies within one range, and the
	// lowest of equals. It is the zero Prefix if only skipped addresses are free, or none.
	LargestFree netip.Prefix `json:"largestFree" yaml:"largestFree"`
}

// Equal reports whether u and o have the same values.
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
