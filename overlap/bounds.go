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

// bounds is a range without its family, which both structures keep apart.
type bounds = ipnum.Interval

func everything() bounds { return bounds{To: highest()} }

func boundsOf(r *cidr.Range) (bounds, ipnum.Family) { return (*ipnum.Span)(r).Bounds() }

// setRange fills in r where it lies, which is far cheaper than to assign it.
func setRange(r *cidr.Range, b bounds, f ipnum.Family) { (*ipnum.Span)(r).SetBounds(b, f) }
