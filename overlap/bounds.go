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

// bounds is a range without its family, which both structures track separately.
type bounds = ipnum.Interval

func everything() bounds { return bounds{To: highest()} }

// isBefore reports whether a comes before b in the order of [cidr.Range.Compare].
func isBefore(a, b bounds) bool {
	return a.From.Less(b.From) || a.From == b.From && b.To.Less(a.To)
}

func boundsOf(r *cidr.Range) (bounds, ipnum.Family) { return (*ipnum.Span)(r).Bounds() }

// setRange sets r in place, which is much cheaper than assigning it.
func setRange(r *cidr.Range, b bounds, f ipnum.Family) { (*ipnum.Span)(r).SetBounds(b, f) }
