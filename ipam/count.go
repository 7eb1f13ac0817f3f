package ipam

import (
	"sort"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// A blockKind is what decides how many blocks a range has.
type blockKind struct {
	family    ipnum.Family
	order     uint8
	skipEdges bool
}

func (fp *familyPool) blockKind() blockKind {
	return blockKind{fp.family, fp.order, fp.skipEdges && fp.order == 0}
}

// count returns how many blocks lie entirely in span.
func (k blockKind) count(span ipnum.Span) ipnum.Uint128 {
	if !span.IsValid() {
		return ipnum.Uint128{}
	}
	if span = span.Align(uint(k.order)); !span.IsValid() {
		return ipnum.Uint128{}
	}
	count := span.To().Sub(span.From()).Rsh(uint(k.order)).Next()
	if k.skipEdges {
		edgesBelow := func(addr uint64) uint64 { return (addr+255)/256 + addr/256 }
		count.Lo -= edgesBelow(span.To().Lo+1) - edgesBelow(span.From().Lo)
	}
	return count
}

// A blockCounter counts the blocks that some ranges share with a set of
// addresses. It keeps running totals, so pools that overlap do not each walk the
// set. Totals stay below 2^128, since the IPv4-mapped range is always reserved.
type blockCounter struct {
	kind   blockKind
	spans  []ipnum.Span    // the set, sorted and disjoint
	before []ipnum.Uint128 // the number of blocks before each span
	total  ipnum.Uint128
}

// add adds a span that lies above all the others.
func (c *blockCounter) add(span ipnum.Span) {
	if count := c.kind.count(span); !count.IsZero() {
		c.spans, c.before = append(c.spans, span), append(c.before, c.total)
		c.total = c.total.Add(count)
	}
}

// countIn counts the set's blocks in ranges, which are disjoint and aligned.
func (c *blockCounter) countIn(ranges []cidr.Range) (count ipnum.Uint128) {
	for _, r := range ranges {
		span := ipnum.Span(r)
		count = count.Add(c.countThrough(span.To()))
		if !span.From().IsZero() {
			count = count.Sub(c.countThrough(span.From().Prev()))
		}
	}
	return count
}

// countThrough counts the set's blocks that end at or before addr.
func (c *blockCounter) countThrough(addr ipnum.Uint128) ipnum.Uint128 {
	i := sort.Search(len(c.spans), func(i int) bool { return addr.Less(c.spans[i].To()) })
	if i == len(c.spans) {
		return c.total
	}
	return c.before[i].Add(c.kind.count(ipnum.NewSpan(c.kind.family, c.spans[i].From(), addr)))
}
