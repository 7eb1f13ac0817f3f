package cidr

import (
	"net/netip"
	"slices"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/phrase"
)

// Fit places one aligned block for each length in bits, inside within and
// outside avoid, the other blocks and ::ffff:0:0/96. A block may span ranges of
// within that touch.
//
// It places them in the order asked, by best fit: each takes the start of the
// smallest free CIDR that has room, and the lowest of equals. That finds room
// whenever there is any, and appending a length moves nothing. For a plan in
// which blocks are also removed or resized, use package hierarchy.
//
// Fit fails with [ErrNoRoom] if they do not all fit, or if within is empty but
// not nil. It fails with [ErrInvalid] if any range is invalid, if within is nil
// or mixes families, or if a length is out of range for the family.
func Fit(within, avoid []Range, bits ...int) ([]netip.Prefix, error) {
	if within != nil && len(within) == 0 {
		return nil, noRoomf("the space to use is an empty list; add space")
	}
	family, err := soleFamily(within)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(avoid, Range{}); i >= 0 {
		return nil, invalidf("range %d of %d to avoid is not valid; fix it, or leave it out", i+1, len(avoid))
	}
	width, longest := family.BitLen(), 0
	for _, length := range bits {
		if length < 0 || length > width {
			return nil, invalidf("%v has no /%d; give a length from 0 to %d", family, length, width)
		}
		longest = max(longest, length)
	}

	f, smallest := ipnum.Family(family), uint(width-longest)
	taken := occupancy.New(f, smallest)
	region := taken.NewRegion(roomFor(smallest, f, within, avoid), occupancy.Skip{})
	everywhere := ipnum.Interval{To: ipnum.Ones(f.Width())}
	placed := make([]netip.Prefix, len(bits))
	for i, length := range bits {
		order := uint8(width - length)
		block, ok := region.Fit(everywhere, occupancy.Fit{Order: order})
		if !ok {
			return nil, noRoomf("no /%d is free in %s, with %d of %d blocks placed; add space, or ask for less",
				length, phrase.List(within, Range.String), i, len(bits))
		}
		block.Order = order
		taken.Add(block.Base, uint(order), occupancy.NoHolder)
		placed[i] = block.Prefix()
	}
	return placed, nil
}

// roomFor returns the free space that blocks of this order can fill. The ragged
// ends that it leaves out would otherwise be most of the free CIDRs.
func roomFor(order uint, f ipnum.Family, within, avoid []Range) []ipnum.Interval {
	free := without(merged(within, f), merged(append(slices.Clip(avoid), Range(ipnum.Mapped().Span())), f))
	room := free[:0]
	for _, b := range free {
		if aligned := b.In(f).Align(order); aligned.IsValid() {
			room = append(room, aligned.Interval())
		}
	}
	return room
}
