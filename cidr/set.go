package cidr

import (
	"cmp"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"example.com/cidrplan/internal/ipnum"
)

// Merge returns the addresses of the ranges as the fewest ranges, sorted:
// those that overlap or touch are joined. Invalid ranges are passed over.
func Merge(ranges ...Range) []Range { return Subtract(ranges, nil) }

// Subtract returns the addresses that are in from but not in remove, in the
// form that [Merge] gives.
func Subtract(from, remove []Range) []Range {
	var builder netipx.IPSetBuilder
	for _, r := range from {
		builder.AddRange(r.IPRange())
	}
	for _, r := range remove {
		builder.RemoveRange(r.IPRange())
	}
	// The only errors are for invalid ranges, which the builder leaves out.
	set, _ := builder.IPSet()
	var rest []Range
	for _, r := range set.Ranges() {
		first, family := ipnum.FromAddrVerbatim(r.From())
		last, _ := ipnum.FromAddrVerbatim(r.To())
		rest = append(rest, Range(ipnum.NewSpan(family, first, last)))
	}
	return rest
}

// Fit places one aligned block for each length in bits, inside within and
// clear of avoid, of the other blocks and of ::ffff:0:0/96. It places the
// largest first, each at the lowest free address, which finds room whenever
// there is any. A block may span ranges of within that touch. The blocks are
// returned in the order asked.
//
// The result is not stable as bits grows: appending a length can move the
// blocks before it. To add a block to a plan that is in use, pass the existing
// blocks in avoid and ask only for the new one.
//
// Fit fails with [ErrNoRoom] if they do not all fit. It fails with [ErrInvalid]
// if any range is invalid, within is empty or of two families, or its family
// lacks one of the lengths.
func Fit(within, avoid []Range, bits ...int) ([]netip.Prefix, error) {
	family, err := soleFamily(within)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(avoid, Range{}); i >= 0 {
		return nil, invalidf("range %d of %d to avoid is not valid; mend it, or leave it out", i+1, len(avoid))
	}
	turns := make([]int, len(bits))
	for i, length := range bits {
		if length < 0 || length > family.BitLen() {
			return nil, invalidf("%v has no /%d; give a length from 0 to %d", family, length, family.BitLen())
		}
		turns[i] = i
	}
	slices.SortStableFunc(turns, func(i, j int) int { return cmp.Compare(bits[i], bits[j]) })

	free := Subtract(within, append(slices.Clip(avoid), Range(ipnum.Mapped().Span())))
	placed := make([]netip.Prefix, len(bits))
	for done, i := range turns {
		var block ipnum.Block
		if block, free = carve(free, uint(family.BitLen()-bits[i])); !block.IsValid() {
			return nil, noRoomf("no /%d is free in %v, with %d of %d blocks placed; add space, or ask for less",
				bits[i], within, done, len(bits))
		}
		placed[i] = block.Prefix()
	}
	return placed, nil
}

// carve takes the lowest block of this order out of free, if there is one.
func carve(free []Range, order uint) (ipnum.Block, []Range) {
	for i, gap := range free {
		if room := gap.span().Align(order); room.IsValid() {
			block := ipnum.Block{Base: room.From(), Order: uint8(order), Family: room.Family()}
			return block, slices.Replace(free, i, i+1, Subtract([]Range{gap}, []Range{Range(block.Span())})...)
		}
	}
	return ipnum.Block{}, free
}
