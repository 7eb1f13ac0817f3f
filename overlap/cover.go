package overlap

import (
	"net/netip"

	"example.com/cidrplan/internal/blockmap"
	"example.com/cidrplan/internal/ipnum"
)

// A cover is the addresses of an Index, for the queries that ask only yes or no.
// The zero value and nil are empty.
//
// It has no type parameter because generic code is compiled in the user's
// package, where fewer of its calls can be inlined.
type cover struct {
	// bitmaps has, by family, a shortcut for most queries. It is nil unless many
	// of the entries are blocks of one size.
	bitmaps   [2]*blockmap.Map
	v4        list[ipv4Range]
	v6Subnets list[subnetRange]
	v6        list[fullRange]
}

// fill makes c the cover of an Index's lists, of which one for IPv6 is empty.
func (c *cover) fill(v4 *list[ipv4Range], v6Subnets *list[subnetRange], v6 *list[fullRange]) {
	c.v4, c.bitmaps[0] = coverOf(v4)
	if v6.ranges == nil {
		c.v6Subnets, c.bitmaps[1] = coverOf(v6Subnets)
	} else {
		c.v6, c.bitmaps[1] = coverOf(v6)
	}
}

// coverOf returns a list with the same addresses as entries, and a bitmap or nil.
func coverOf[P packed](entries *list[P]) (list[P], *blockmap.Map) {
	if entries.ranges == nil {
		return *entries, nil
	}
	if bitmap := bitmapOf(entries); bitmap != nil {
		return *entries, bitmap
	}
	return entries.merged(), nil
}

// bitmapOf returns nil if the ranges do not suit a bitmap.
func bitmapOf[P packed](l *list[P]) *blockmap.Map {
	sample := make(blockmap.Sample, (len(l.ranges)-1)/blockmap.SampleRate)
	for i := range sample {
		sample[i] = unpack(&l.ranges[i*blockmap.SampleRate])
	}
	_, order, ok := sample.Orders()
	if !ok {
		return nil
	}
	bitmap := blockmap.New(order)
	for _, addresses := range sample.DensePages(order) {
		if page := bitmap.AddPage(addresses.From); page != nil {
			mark(page, l)
		}
	}
	return bitmap
}

// mark marks each address of the page once, so nested ranges take no extra time.
func mark[P packed](page *blockmap.Page, l *list[P]) {
	rest := page.Bounds()
	for i, found := l.first(rest); found; i, found = l.next(i+1, rest) {
		b := unpack(&l.ranges[i]).Intersect(rest)
		page.Mark(b)
		if b.To == rest.To {
			return
		}
		rest.From = b.To.Next()
	}
}

// familyIndex is ipnum.Family.Index for the address of p, without unmapping it.
func familyIndex(p netip.Prefix) int { return oneIf(!p.Addr().Is4()) }

func (c *cover) contains(a netip.Addr) bool {
	n, f := ipnum.FromAddr(a)
	return c.overlaps(bounds{From: n, To: n}, f)
}

func (c *cover) overlapsPrefix(p netip.Prefix) (found bool) {
	if c == nil {
		return false
	}
	if bitmap := c.bitmaps[familyIndex(p)]; bitmap != nil {
		if found, sure := bitmap.OverlapsPrefix(p); sure {
			return found
		}
	}
	// This repeats the end of overlaps, since one more call would add a tenth to the time.
	switch q, f := ipnum.PrefixBounds(p); {
	case f == ipnum.V4:
		_, found = c.v4.first(q)
	case f == 0:
	case c.v6.ranges == nil:
		_, found = c.v6Subnets.first(q)
	default:
		_, found = c.v6.first(q)
	}
	return found
}

func (c *cover) overlaps(q bounds, f ipnum.Family) (found bool) {
	if c == nil || f == 0 {
		return false
	}
	if bitmap := c.bitmaps[f.Index()]; bitmap != nil {
		if found, sure := bitmap.Overlaps(q); sure {
			return found
		}
	}
	switch {
	case f == ipnum.V4:
		_, found = c.v4.first(q)
	case c.v6.ranges == nil:
		_, found = c.v6Subnets.first(q)
	default:
		_, found = c.v6.first(q)
	}
	return found
}
