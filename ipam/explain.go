package ipam

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/rangelist"
)

// A controller retries a refused request again and again, so the functions here
// look only at the pools and ranges that the message lists.

// errNoOffer says why no pool could serve req.
func (s *poolSet) errNoOffer(req *Request) *Error {
	pools, count := s.eligiblePools(req)
	if count == 0 {
		return s.errNoPool(req, "")
	}
	var family cidr.Family
	var shortages []string
	for _, p := range pools {
		for _, f := range p.familiesFor(req) {
			if fp := p.family(f); !fp.next(req).valid {
				shortages = append(shortages, fmt.Sprintf("pool %q has %s", p.Name, fp.shortage(req)))
				family = cmp.Or(family, f)
			}
		}
	}
	err := errorf(ErrExhausted, "nothing for %q: %s; release a block, add a range or ask for less",
		req.Owner, joinWithRest(shortages, count-len(pools)))
	err.Pool, err.Family = pools[0].Name, family
	return err
}

// eligiblePools returns the first maxListed pools that may serve req, and how
// many there are in all.
func (s *poolSet) eligiblePools(req *Request) (pools []*pool, count int) {
	if len(req.Pools) > 0 {
		for _, name := range req.Pools {
			if p := s.named(name); p.eligible(req) {
				pools = append(pools, p)
			}
		}
		return pools[:min(len(pools), maxListed)], len(pools)
	}
	for _, g := range s.groups {
		if g.pools[0].eligible(req) {
			pools, count = append(pools, g.pools[:min(len(g.pools), maxListed)]...), count+len(g.pools)
		}
	}
	slices.SortFunc(pools, func(p, q *pool) int { return cmp.Compare(p.id, q.id) })
	return pools[:min(len(pools), maxListed)], count
}

// shortage describes the block that fp lacks for req.
func (fp *familyPool) shortage(req *Request) string {
	order := fp.orderFor(req)
	text := fmt.Sprintf("no free %v /%d", cidr.Family(fp.family), fp.family.Width()-uint(order))
	if req.restricts(fp.family) {
		text += " within [" + listFirst(len(req.Within), func(i int) string { return req.Within[i].String() }) + "]"
	}
	if reason := fp.whyNeverFits(req, order); reason != "" {
		text += " (" + reason + ")"
	}
	return text
}

// whyNeverFits says why fp could not serve req even if it were empty, or
// returns "".
func (fp *familyPool) whyNeverFits(req *Request, order uint8) string {
	if order > fp.largestOrder {
		return tooSmall(order, len(fp.ranges), fp.rangeAt)
	}
	if !req.restricts(fp.family) {
		return ""
	}
	var usable []cidr.Range
	for _, within := range req.Within {
		if within.Family() != cidr.Family(fp.family) {
			continue
		}
		q, end := rangelist.Overlapping(ipnum.Span(within).Interval(), 0), len(fp.ranges)
		for i := fp.rangeIndex.Next(0, end, &q); i < end; i = fp.rangeIndex.Next(i+1, end, &q) {
			shared, _ := fp.rangeAt(i).Intersect(within)
			if ipnum.Span(shared).LargestOrder() >= uint(order) {
				return ""
			}
			usable = append(usable, shared)
		}
	}
	if usable == nil {
		return "which lies outside it"
	}
	return tooSmall(order, len(usable), func(i int) cidr.Range { return usable[i] })
}

// tooSmall says that none of count ranges can hold a block of this order.
func tooSmall(order uint8, count int, rangeAt func(int) cidr.Range) string {
	return fmt.Sprintf("a /%d does not fit in %s",
		rangeAt(0).Family().BitLen()-int(order), listFirst(count, func(i int) string { return rangeAt(i).String() }))
}

// errNoPool says why each pool that req could use is ineligible, and gives the
// reason otherwise for those that are eligible.
func (s *poolSet) errNoPool(req *Request, otherwise string) *Error {
	reasons := listFirst(cmp.Or(len(req.Pools), len(s.pools)), func(i int) string {
		var name string
		if len(req.Pools) > 0 {
			name = req.Pools[i]
		} else {
			name = s.pools[i].Name
		}
		return fmt.Sprintf("pool %q %s", name, cmp.Or(s.named(name).whyIneligible(req), otherwise))
	})
	return errorf(ErrNoPool, "nothing for %q: %s; add a pool, or change the request", req.Owner, cmp.Or(reasons, "there are no pools"))
}
