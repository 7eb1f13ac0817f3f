package ipnum

import "math/bits"

// Blocks yields the fewest blocks that make up s, in order.
func (s Span) Blocks(yield func(Block) bool) {
	if !s.IsValid() {
		return
	}
	for from, to := s.interval.From, s.interval.To; ; {
		order := min(from.trailingZeros(), to.Sub(from).Len())
		if to.Less(from.Last(order)) {
			order--
		}
		last := from.Last(order)
		if !yield(Block{from, uint8(order), s.family}) || last == to {
			return
		}
		from = last.Next()
	}
}

func (u Uint128) trailingZeros() uint {
	if u.Lo != 0 {
		return uint(bits.TrailingZeros64(u.Lo))
	}
	return 64 + uint(bits.TrailingZeros64(u.Hi))
}
