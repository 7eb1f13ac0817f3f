package overlap_test

import (
	"math/rand/v2"

	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/iptest"
)

// clusters generates up to limit ranges that lie close together, at any scale and
// place. Drawn one by one, ranges would be too few to fill more than a node or a
// cell, so rapid draws only the cluster's shape and a seed.
func clusters(limit int) *rapid.Generator[[]cidr.Range] {
	return rapid.Custom(func(t *rapid.T) []cidr.Range {
		base, family := ipnum.FromAddr(iptest.Addr(iptest.Family().Draw(t, "family")).Draw(t, "base"))
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		count := 1 + rng.IntN(rapid.SampledFrom([]int{limit, limit/8 + 1}).Draw(t, "most"))
		unit := rapid.UintRange(0, family.Width()-8).Draw(t, "unit") // ranges are made of blocks of this order
		places := rapid.SampledFrom([]int{count + count/8, 4 * count, 1 << 20, 3}).Draw(t, "places")
		longest := rapid.SampledFrom([]int{1, 4, 64}).Draw(t, "longest")
		if rapid.Bool().Draw(t, "aligned") {
			base = base.Floor(unit)
		}
		at := func(place int) ipnum.Uint128 { return base.Add(ipnum.From64(uint64(place)).Lsh(unit)) }
		var ranges []cidr.Range
		for range count {
			place, length := rng.IntN(places), 1+rng.IntN(longest)
			if rng.IntN(200) == 0 {
				length = 1 + rng.IntN(places)
			}
			if r := rangeOf(family, at(place), at(place+length).Prev()); r.IsValid() {
				ranges = append(ranges, r)
			}
		}
		return ranges
	})
}

// rangeOf wraps the numbers into the family. The range is invalid if they are
// then reversed.
func rangeOf(f ipnum.Family, from, to ipnum.Uint128) cidr.Range {
	all := ipnum.Ones(f.Width())
	return cidr.Range(ipnum.NewSpan(f, from.And(all), to.And(all)))
}

// plans generates a few clusters and stray ranges.
func plans(clusterLimit int) *rapid.Generator[[]cidr.Range] {
	return rapid.Custom(func(t *rapid.T) []cidr.Range {
		var ranges []cidr.Range
		for _, c := range rapid.SliceOfN(clusters(clusterLimit), 0, 3).Draw(t, "clusters") {
			ranges = append(ranges, c...)
		}
		if rapid.Bool().Draw(t, "hasStrays") {
			ranges = append(ranges, rapid.SliceOfN(iptest.AnyRange(), 0, 12).Draw(t, "strays")...)
		}
		return ranges
	})
}

// queries generates ranges of which most start and end within one address of an
// entry's edge. A few are invalid.
func queries(m model) *rapid.Generator[cidr.Range] {
	if len(m) == 0 {
		return iptest.AnyRange()
	}
	nearEdges := rapid.Custom(func(t *rapid.T) cidr.Range {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		nearEdge := func(e entry) ipnum.Uint128 {
			s := ipnum.Span(e.Range)
			return []ipnum.Uint128{s.From().Prev(), s.From(), s.From().Next(), s.To().Prev(), s.To(), s.To().Next()}[rng.IntN(6)]
		}
		i := rng.IntN(len(m))
		from := nearEdge(m[i])
		to := nearEdge(m[min(i+rng.IntN(1+rng.IntN(3)*rng.IntN(20)), len(m)-1)])
		if to.Less(from) {
			to = from
		}
		return rangeOf(ipnum.Span(m[i].Range).Family(), from, to)
	})
	return rapid.OneOf(nearEdges, nearEdges, nearEdges, iptest.AnyRange())
}

func shuffle[T any](s []T) {
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
}
