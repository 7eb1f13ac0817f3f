package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/rangelist"
)

// A controller retries a refused request again and again, so the functions here
// look only at the pools and ranges that the message lists.

// errNoOffer says why no pool could serve req.
func (s *Space) errNoOffer(req *Request) *Error {
	pools, count := s.eligiblePools(req)
	if count == 0 {
		return s.errNoPool(req, nil)
	}
	var family cidr.Family
	var shortages []string
	for _, p := range pools {
		for _, f := range p.familiesFor(req) {
			if fp := p.family(f); !fp.next(req).valid {
				shortages = append(shortages, fmt.Sprintf("pool %q has %s", p.name, fp.shortage(req)))
				family = cmp.Or(family, f)
			}
		}
	}
	err := Errorf(ErrExhausted, "nothing for %q: %s; release a block, add a range or ask for less",
		req.Owner, joinWithRest(shortages, count-len(pools)))
	err.Pool, err.Family = pools[0].name, family
	return err
}

// eligiblePools returns the first maxListed pools that may serve req, and how
// many there are in all.
func (s *Space) eligiblePools(req *Request) (pools []*pool, count int) {
	if req.Pools != nil {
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
	if req.Within != nil {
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
	if req.Within == nil {
		return ""
	}
	if !slices.ContainsFunc(req.Within, func(w cidr.Range) bool { return w.Family() == cidr.Family(fp.family) }) {
		return fmt.Sprintf("which has no %v range; list %s to allow any", cidr.Family(fp.family), [2]string{"0.0.0.0/0", "::/0"}[fp.family.Index()])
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

// errNoPool says why each pool that req could use is ineligible. For those that are
// eligible, otherwise gives the reason.
func (s *Space) errNoPool(req *Request, otherwise func(*pool) string) *Error {
	if list := req.emptyList(); list != "" {
		err := Errorf(ErrNoPool, "nothing for %q: the request's list %q is empty, which allows nothing; add to it, or make it nil to allow anything", req.Owner, list)
		err.Field = list
		return err
	}
	reasons := listFirst(cmp.Or(len(req.Pools), len(s.pools)), func(i int) string {
		var name string
		if req.Pools != nil {
			name = req.Pools[i]
		} else {
			name = s.pools[i].name
		}
		reason := s.named(name).whyIneligible(req)
		if reason == "" {
			reason = otherwise(s.named(name))
		}
		return fmt.Sprintf("pool %q %s", name, reason)
	})
	return Errorf(ErrNoPool, "nothing for %q: %s; add a pool, or change the request", req.Owner, cmp.Or(reasons, "there are no pools"))
}

// maxListed is how many items a message lists. A config may have thousands.
const maxListed = 8

// listFirst joins the first few of count items. Unlike phrase.List it needs no
// slice, and shows enough to explain each pool of a usual config.
func listFirst(count int, item func(i int) string) string {
	items := make([]string, min(count, maxListed))
	for i := range items {
		items[i] = item(i)
	}
	return joinWithRest(items, count-len(items))
}

// joinWithRest joins items, and says how many more were left out.
func joinWithRest(items []string, rest int) string {
	if rest > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(items, ", "), rest)
	}
	return strings.Join(items, ", ")
}
