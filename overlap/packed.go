package overlap

import "math"

// packed is the form in which a range is stored. The less memory a large set
// takes the faster it is, and most ranges need far fewer than their 256 bits.
//
// The compiler makes a copy of generic code for each form, in which the length
// is a constant and the other cases are removed. Methods would not allow that.
// The functions on one range are only just small enough to be inlined, and speed
// depends on it: see go build -gcflags=-m after changing them.
type packed interface {
	ipv4Range | subnetRange | fullRange
}

type (
	// ipv4Range has its start in the high half and its end in the low half.
	ipv4Range [1]uint64
	// subnetRange is whole /64s of IPv6: the high words of its start and end.
	subnetRange [2]uint64
	// fullRange is any range: its start, and then its end.
	fullRange [4]uint64
)

// isSubnets reports whether b, of IPv6, fits in a subnetRange.
func isSubnets(b bounds) bool { return b.From.Lo|^b.To.Lo == 0 }

func startOf[P packed](p *P) number {
	switch n := len(*p); n {
	case 1:
		return number{Lo: (*p)[0] >> 32}
	case 2:
		return number{Hi: (*p)[0]}
	default:
		return number{Hi: (*p)[0], Lo: (*p)[n-3]}
	}
}

func endOf[P packed](p *P) number {
	switch n := len(*p); n {
	case 1:
		return number{Lo: uint64(uint32((*p)[0]))}
	case 2:
		return number{Hi: (*p)[n-1], Lo: math.MaxUint64}
	default:
		return number{Hi: (*p)[n-2], Lo: (*p)[n-1]}
	}
}

// endsBefore reports whether p ends below a, an address of its family.
func endsBefore[P packed](p *P, a number) bool {
	switch n := len(*p); n {
	case 1:
		return uint32((*p)[0]) < uint32(a.Lo)
	case 2:
		return (*p)[n-1] < a.Hi
	default:
		return number{Hi: (*p)[n-2], Lo: (*p)[n-1]}.Less(a)
	}
}

// startsAfter reports whether p starts above a, an address of its family.
func startsAfter[P packed](p *P, a number) bool {
	switch n := len(*p); n {
	case 1:
		return (*p)[0]>>32 > a.Lo
	case 2:
		return (*p)[0] > a.Hi
	default:
		return a.Less(number{Hi: (*p)[0], Lo: (*p)[n-3]})
	}
}

func unpack[P packed](p *P) bounds { return bounds{From: startOf(p), To: endOf(p)} }

// pack stores b, which must fit, in p.
func pack[P packed](p *P, b bounds) {
	switch n := len(*p); n {
	case 1:
		(*p)[0] = b.From.Lo<<32 | b.To.Lo
	case 2:
		(*p)[0], (*p)[n-1] = b.From.Hi, b.To.Hi
	default:
		(*p)[0], (*p)[n-3], (*p)[n-2], (*p)[n-1] = b.From.Hi, b.From.Lo, b.To.Hi, b.To.Lo
	}
}

func highestEnd[P packed](ranges []P) (end number) {
	for i := range ranges {
		end = larger(end, endOf(&ranges[i]))
	}
	return end
}
