package ipnum

// Hash returns an index into a table of 2^bits elements, for bits from 1 to 63.
// It is Fibonacci hashing, which spreads consecutive numbers evenly. Input can
// be chosen to collide, so a caller must bound what a collision costs.
func (u Uint128) Hash(bits uint) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (u.Hi*goldenRatio + u.Lo) * goldenRatio >> (-bits & 63)
}
