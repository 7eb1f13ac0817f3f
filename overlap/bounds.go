package overlap

import (
	"math"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// number is an address without its family.
type number = ipnum.Uint128

// highest is a number that no address is above.
func highest() number { return number{Hi: math.MaxUint64, Lo: math.MaxUint64} }

func larger(a, b number) number {
	if a.Less(b) {
		return b
	}
	return a
}

// bounds is a range without its family, which both structures keep apart. That
// makes it half a cache line, and small enough to be kept in registers.
type bounds struct{ from, to number }

func everything() bounds { return bounds{to: highest()} }

func boundsOf(r cidr.Range) (bounds, ipnum.Family) {
	s := ipnum.Span(r)
	return bounds{s.From(), s.To()}, s.Family()
}

func (b bounds) rangeIn(f ipnum.Family) cidr.Range {
	return cidr.Range(ipnum.NewSpan(f, b.from, b.to))
}

// before is the order of cidr.Range.Compare.
func (b bounds) before(o bounds) bool {
	if b.from != o.from {
		return b.from.Less(o.from)
	}
	return o.to.Less(b.to)
}
