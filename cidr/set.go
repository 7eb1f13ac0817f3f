package cidr

import (
	"cmp"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/phrase"
)

// Merge returns the addresses of the ranges as the fewest ranges, sorted:
// those that overlap or touch are joined. Invalid ranges are skipped. The
// result is never nil.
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
	rest := []Range{}
	for _, r := range set.Ranges() {
		first, family := ipnum.FromAddrVerbatim(r.From())
		last, _ := ipnum.FromAddrVerbatim(r.To())
		rest = append(rest, Range(ipnum.NewSpan(family, first, last)))
	}
	return rest
}

// Fit places one aligned block for each length in bits, inside within and
// outside avoid, the other blocks and ::ffff:0:0/96. It places the
// largest first, each at the lowest free address, which finds room whenever
// there is any. A block may span ranges of within that touch. The blocks are
// returned in the order asked.
//
// The result is not stable as bits grows: appending a length can move the
// blocks before it. To add a block to a plan that is in use, pass the existing
// blocks in avoid and ask only for the new one.
//
// Fit fails with [ErrNoRoom] if they do not all fit. It fails with [ErrInvalid]
// if any range is invalid, if within is empty or mixes families, or if a length
// is out of range for the family.
func Fit(within, avoid []Range, bits ...int) ([]netip.Prefix, error) {
	family, err := soleFamily(within)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(avoid, Range{}); i >= 0 {
		return nil, invalidf("range %d of %d to avoid is not valid; fix it, or leave it out", i+1, len(avoid))
	}
	largestFirst := make([]int, len(bits))
	for i, length := range bits {
		if length < 0 || length > family.BitLen() {
			return nil, invalidf("%v has no /%d; give a length from 0 to %d", family, length, family.BitLen())
		}
		largestFirst[i] = i
	}
	slices.SortStableFunc(largestFirst, func(i, j int) int { return cmp.Compare(bits[i], bits[j]) })

	space := freeSpace{ahead: Subtract(within, append(slices.Clip(avoid), Range(ipnum.Mapped().Span())))}
	placed := make([]netip.Prefix, len(bits))
	for done, i := range largestFirst {
		block := space.take(uint(family.BitLen() - bits[i]))
		if !block.IsValid() {
			return nil, noRoomf("no /%d is free in %s, with %d of %d blocks placed; add space, or ask for less",
				bits[i], phrase.List(within, Range.String), done, len(bits))
		}
		placed[i] = block.Prefix()
	}
	return placed, nil
}

// A freeSpace is a sorted list of free ranges, split at the last block taken.
// The ranges behind that block are too small for another of its size, so the
// list is read once per size and not once per block.
type freeSpace struct {
	behind, ahead []Range
	order         uint // of the last block taken
}

// take removes and returns the lowest block of this order, or the zero Block.
func (s *freeSpace) take(order uint) ipnum.Block {
	if order != s.order {
		*s = freeSpace{ahead: append(s.behind, s.ahead...), order: order}
	}
	for ; len(s.ahead) > 0; s.behind, s.ahead = append(s.behind, s.ahead[0]), s.ahead[1:] {
		gap := s.ahead[0].span()
		room := gap.Align(order)
		if !room.IsValid() {
			continue
		}
		block := ipnum.Block{Base: room.From(), Order: uint8(order), Family: room.Family()}
		if before := gap.Before(block.Base); before.IsValid() {
			s.behind = append(s.behind, Range(before))
		}
		if s.ahead[0] = Range(gap.After(block.Last())); !s.ahead[0].IsValid() {
			s.ahead = s.ahead[1:]
		}
		return block
	}
	return ipnum.Block{}
}
