package ipam_test

import (
	"cmp"
	"maps"
	"math/big"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
)

// model is the allocator's contract, written plainly: it lists every block of
// a pool and compares each with every holder.
type model struct {
	cfg       ipam.Config
	held      map[string]ipam.Allocation
	positions map[poolFamily]candidate
	// Owners that calls touched since Sync last began to list.
	listIgnored, keptAlive map[string]bool
}

type poolFamily struct {
	pool   string
	family cidr.Family
}

// A candidate is a block, and which of its family's ranges it is in.
type candidate struct {
	block      netip.Prefix
	rangeIndex int
}

// A failure is what the model expects of an *ipam.Error.
type failure struct {
	kind   error
	holder string
	pool   string
	family cidr.Family
}

var mappedSpace = netipx.RangeOfPrefix(netip.MustParsePrefix("::ffff:0:0/96"))

func newModel(cfg ipam.Config) *model {
	m := &model{cfg: cfg, held: map[string]ipam.Allocation{}, positions: map[poolFamily]candidate{}}
	m.beginSync()
	return m
}

func rangesOf(ranges []cidr.Range, f cidr.Family) []cidr.Range {
	return slices.DeleteFunc(slices.Clone(ranges), func(r cidr.Range) bool { return r.Family() != f })
}

func familiesOf(p ipam.Pool) (families []cidr.Family) {
	for _, r := range p.Ranges {
		if !slices.Contains(families, r.Family()) {
			families = append(families, r.Family())
		}
	}
	return families
}

func lengthOf(p ipam.Pool, req ipam.Request, f cidr.Family) int {
	if (p.SkipEnds || p.SkipZeroAnd255) && p.IPv4Bits == 0 && p.IPv6Bits == 0 {
		p.IPv4Bits, p.IPv6Bits = 32, 128
	}
	if f == cidr.IPv4 {
		return cmp.Or(req.IPv4Bits, p.IPv4Bits, 24)
	}
	return cmp.Or(req.IPv6Bits, p.IPv6Bits, 64)
}

func inOneOf(ranges []cidr.Range, p netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(r cidr.Range) bool {
		return r.IPRange().Contains(p.Addr()) && r.IPRange().Contains(netipx.PrefixLastIP(p))
	})
}

func blocksOf(p ipam.Pool, f cidr.Family, bits int) (blocks []candidate) {
	for i, r := range rangesOf(p.Ranges, f) {
		for a := r.From(); a.IsValid() && !r.To().Less(a); {
			block := netip.PrefixFrom(a, bits).Masked()
			if inOneOf([]cidr.Range{r}, block) {
				blocks = append(blocks, candidate{block, i})
			}
			a = netipx.PrefixLastIP(block).Next()
		}
	}
	return blocks
}

func skipped(p ipam.Pool, block netip.Prefix) bool {
	if slices.ContainsFunc(p.Exclude, func(r cidr.Range) bool { return r.IPRange().Overlaps(netipx.RangeOfPrefix(block)) }) {
		return true
	}
	if !block.IsSingleIP() {
		return false
	}
	a := block.Addr()
	if last := a.As16()[15]; p.SkipZeroAnd255 && a.Is4() && (last == 0 || last == 255) {
		return true
	}
	return p.SkipEnds && slices.ContainsFunc(p.Ranges, func(r cidr.Range) bool {
		whole, ok := r.IPRange().Prefix()
		return ok && whole.Bits() <= a.BitLen()-2 && (a == r.From() || a == r.To())
	})
}

func (m *model) reserved(block netip.Prefix) bool {
	span := netipx.RangeOfPrefix(block)
	return span.Overlaps(mappedSpace) ||
		slices.ContainsFunc(m.cfg.Reserved, func(r cidr.Range) bool { return r.IPRange().Overlaps(span) })
}

func (m *model) allocations() []ipam.Allocation {
	all := []ipam.Allocation{}
	for _, owner := range slices.Sorted(maps.Keys(m.held)) {
		all = append(all, m.held[owner])
	}
	return all
}

func (m *model) holders(r netipx.IPRange) (holders []ipam.Allocation) {
	for _, held := range m.allocations() {
		if slices.ContainsFunc(held.CIDRs.Prefixes(), func(p netip.Prefix) bool { return netipx.RangeOfPrefix(p).Overlaps(r) }) {
			holders = append(holders, held)
		}
	}
	return holders
}

func (m *model) heldPrefixes() (prefixes []netip.Prefix) {
	for _, held := range m.held {
		prefixes = append(prefixes, held.CIDRs.Prefixes()...)
	}
	return prefixes
}

func (m *model) eligible(req ipam.Request) (pools []ipam.Pool) {
	if req.Within != nil && len(req.Within) == 0 || req.Families != nil && len(req.Families) == 0 {
		return nil
	}
	if req.Pools == nil {
		pools = slices.DeleteFunc(slices.Clone(m.cfg.Pools), func(p ipam.Pool) bool { return p.Manual })
	}
	for _, name := range req.Pools {
		if i := slices.IndexFunc(m.cfg.Pools, func(p ipam.Pool) bool { return p.Name == name }); i >= 0 {
			pools = append(pools, m.cfg.Pools[i])
		}
	}
	return slices.DeleteFunc(pools, func(p ipam.Pool) bool {
		return p.Draining || slices.ContainsFunc(req.Families, func(f cidr.Family) bool { return !slices.Contains(familiesOf(p), f) })
	})
}

func withinAllows(req ipam.Request, block netip.Prefix) bool {
	return req.Within == nil || inOneOf(req.Within, block)
}

func bitsAsked(req ipam.Request, f cidr.Family) int {
	return map[cidr.Family]int{cidr.IPv4: req.IPv4Bits, cidr.IPv6: req.IPv6Bits}[f]
}

func placedByFit(p ipam.Pool, f cidr.Family, req ipam.Request) bool {
	return p.Order == ipam.BestFit || p.Order == ipam.Spread || p.Order == ipam.NextFit && bitsAsked(req, f) != 0
}

// freeCIDRs returns the largest free prefixes that lie in within and in one of p's
// ranges, less those that are a skipped address.
func (m *model) freeCIDRs(p ipam.Pool, within cidr.Range) []netip.Prefix {
	var all []netip.Prefix
	for _, r := range p.Ranges {
		shared, _ := r.Intersect(within)
		for _, free := range cidr.Subtract([]cidr.Range{shared}, append(m.taken(), p.Exclude...)) {
			all = append(all, free.IPRange().Prefixes()...)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(b netip.Prefix) bool {
		return skipped(p, b) || slices.ContainsFunc(all, func(o netip.Prefix) bool { return o.Bits() < b.Bits() && o.Overlaps(b) })
	})
}

func largestFirst(a, b netip.Prefix) int {
	return cmp.Or(a.Bits()-b.Bits(), a.Addr().Compare(b.Addr()))
}

func everywhere() []cidr.Range { return ranges("0.0.0.0/0 ::/0") }

func (m *model) fit(p ipam.Pool, f cidr.Family, req ipam.Request) (candidate, bool) {
	if req.Within == nil {
		req.Within = everywhere()
	}
	var free []netip.Prefix
	for _, within := range rangesOf(req.Within, f) {
		free = append(free, m.freeCIDRs(p, within)...)
	}
	slices.SortFunc(free, largestFirst)
	if p.Order != ipam.Spread {
		slices.SortStableFunc(free, func(a, b netip.Prefix) int { return b.Bits() - a.Bits() })
	}
	bits := lengthOf(p, req, f)
	for _, room := range free {
		if room.Bits() <= bits {
			block := netip.PrefixFrom(room.Addr(), bits)
			for skipped(p, block) {
				block = netip.PrefixFrom(block.Addr().Next(), bits)
			}
			return candidate{block: block}, true
		}
	}
	return candidate{}, false
}

// checkHeld says why a holder's blocks are no answer to req.
func (m *model) checkHeld(req ipam.Request, claimed bool) failure {
	held := m.held[req.Owner].CIDRs
	for _, block := range held.Prefixes() {
		if failed := m.obstacle(req.Owner, block); failed.kind != nil {
			return failed
		}
	}
	inNamedPool := slices.ContainsFunc(m.cfg.Pools, func(p ipam.Pool) bool {
		couldGive := every(held, func(b netip.Prefix) bool {
			return inOneOf(p.Ranges, b) && !skipped(p, b) && (claimed || b.Bits() == lengthOf(p, req, cidr.FamilyOf(b.Addr())))
		}) && (claimed || req.Families != nil || len(familiesOf(p)) == len(held.Prefixes()))
		return slices.Contains(req.Pools, p.Name) && (p.Name == m.held[req.Owner].Pool || couldGive)
	})
	satisfied := every(held, func(b netip.Prefix) bool {
		f := cidr.FamilyOf(b.Addr())
		return withinAllows(req, b) && b.Bits() == cmp.Or(bitsAsked(req, f), b.Bits()) &&
			(req.Families == nil || slices.Contains(req.Families, f) && len(req.Families) == len(held.Prefixes()))
	})
	if !satisfied || req.Pools != nil && !inNamedPool {
		return failure{kind: ipam.ErrConflict, holder: req.Owner}
	}
	return failure{}
}

// obstacle says who else holds a part of block, or that it is reserved.
func (m *model) obstacle(owner string, block netip.Prefix) failure {
	f := cidr.FamilyOf(block.Addr())
	for _, other := range m.holders(netipx.RangeOfPrefix(block)) {
		if other.Owner != owner {
			return failure{ipam.ErrConflict, other.Owner, other.Pool, f}
		}
	}
	if m.reserved(block) {
		return failure{kind: ipam.ErrConflict, family: f}
	}
	return failure{}
}

func (m *model) resize(owner string, f cidr.Family, bits int) (ipam.Allocation, error) {
	held := m.held[owner]
	old, ok := held.CIDRs.Get(f)
	if !ok || bits < 1 || bits > f.BitLen() {
		return ipam.Allocation{}, ipam.ErrInvalid
	}
	resized := netip.PrefixFrom(old.Addr(), bits).Masked()
	added := cidr.Subtract([]cidr.Range{cidr.RangeOfPrefix(resized)}, held.CIDRs.Ranges())
	inPool := slices.ContainsFunc(m.cfg.Pools, func(p ipam.Pool) bool { return p.Name == held.Pool && inOneOf(p.Ranges, resized) })
	if len(added) > 0 && (!inPool || len(cidr.Subtract(added, m.free(held.Pool))) > 0) {
		return ipam.Allocation{}, ipam.ErrConflict
	}
	prefixes := held.CIDRs.Prefixes()
	prefixes[slices.Index(prefixes, old)] = resized
	cidrs, err := cidr.NewDualStack(prefixes...)
	return m.occupy(owner, cidrs), err
}

func (m *model) pick(p ipam.Pool, f cidr.Family, req ipam.Request) (candidate, bool) {
	if placedByFit(p, f, req) {
		return m.fit(p, f, req)
	}
	blocks := blocksOf(p, f, lengthOf(p, req, f))
	if p.Order == ipam.Highest {
		slices.Reverse(blocks)
	}
	if last, ok := m.positions[poolFamily{p.Name, f}]; ok && p.Order == ipam.NextFit {
		if i := slices.IndexFunc(blocks, func(c candidate) bool {
			return c.rangeIndex > last.rangeIndex ||
				c.rangeIndex == last.rangeIndex && netipx.PrefixLastIP(last.block).Less(c.block.Addr())
		}); i >= 0 {
			blocks = slices.Concat(blocks[i:], blocks[:i])
		}
	}
	held := m.heldPrefixes()
	for _, c := range blocks {
		if !slices.ContainsFunc(held, c.block.Overlaps) && !m.reserved(c.block) && !skipped(p, c.block) && withinAllows(req, c.block) {
			return c, true
		}
	}
	return candidate{}, false
}

func (m *model) allocate(req ipam.Request) (ipam.Allocation, failure) {
	if held, ok := m.held[req.Owner]; ok {
		m.keptAlive[req.Owner] = true
		return held, m.checkHeld(req, false)
	}
	failed := failure{kind: ipam.ErrNoPool}
	for _, p := range m.eligible(req) {
		families := req.Families
		if len(families) == 0 {
			families = familiesOf(p)
		}
		positions := map[poolFamily]candidate{}
		var texts []string
		for _, f := range families {
			if c, ok := m.pick(p, f, req); ok {
				if !placedByFit(p, f, req) {
					positions[poolFamily{p.Name, f}] = c
				}
				texts = append(texts, c.block.String())
			} else if failed.pool == "" {
				failed = failure{kind: ipam.ErrExhausted, pool: p.Name, family: f}
			}
		}
		if len(texts) == len(families) {
			maps.Copy(m.positions, positions)
			m.keptAlive[req.Owner] = true
			return m.record(req.Owner, cidr.MustParseDualStack(texts...), p.Name), failure{}
		}
	}
	return ipam.Allocation{}, failed
}

func (m *model) peek(req ipam.Request) (ipam.Allocation, failure) {
	scratch := model{cfg: m.cfg, held: maps.Clone(m.held), positions: maps.Clone(m.positions), keptAlive: map[string]bool{}}
	return scratch.allocate(req)
}

func (m *model) free(name string) []cidr.Range {
	i := slices.IndexFunc(m.cfg.Pools, func(p ipam.Pool) bool { return p.Name == name })
	if i < 0 {
		return []cidr.Range{}
	}
	return cidr.Subtract(m.cfg.Pools[i].Ranges, append(m.taken(), m.cfg.Pools[i].Exclude...))
}

func (m *model) allReserved() []cidr.Range {
	return append(slices.Clone(m.cfg.Reserved), cidr.Range(ipnum.Mapped().Span()))
}

func (m *model) taken() []cidr.Range {
	taken := m.allReserved()
	for _, held := range m.held {
		taken = append(taken, held.CIDRs.Ranges()...)
	}
	return taken
}

func sizeOf(ranges []cidr.Range) *big.Int {
	size := new(big.Int)
	for _, r := range ranges {
		size.Add(size, r.Size())
	}
	return size
}

func (m *model) claim(req ipam.Request, cidrs cidr.DualStack) (ipam.Allocation, failure) {
	if cidrs.IsZero() {
		return ipam.Allocation{}, failure{kind: ipam.ErrInvalid}
	}
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		if _, claimed := cidrs.Get(f); len(req.Families) > 0 && claimed != slices.Contains(req.Families, f) {
			return ipam.Allocation{}, failure{kind: ipam.ErrInvalid, family: f}
		}
	}
	if held, ok := m.held[req.Owner]; ok {
		m.keptAlive[req.Owner] = true
		if slices.Equal(slices.Sorted(slices.Values(held.CIDRs.Strings())), slices.Sorted(slices.Values(cidrs.Strings()))) {
			req.IPv4Bits, req.IPv6Bits = 0, 0
			return held, m.checkHeld(req, true)
		}
		return ipam.Allocation{}, failure{kind: ipam.ErrConflict, holder: req.Owner}
	}
	for _, block := range cidrs.Prefixes() {
		if failed := m.obstacle(req.Owner, block); failed.kind != nil {
			return ipam.Allocation{}, failed
		}
	}
	for _, p := range m.eligible(req) {
		if every(cidrs, func(b netip.Prefix) bool { return inOneOf(p.Ranges, b) && withinAllows(req, b) && !skipped(p, b) }) {
			m.keptAlive[req.Owner] = true
			return m.record(req.Owner, cidrs, p.Name), failure{}
		}
	}
	return ipam.Allocation{}, failure{kind: ipam.ErrNoPool}
}

func every(cidrs cidr.DualStack, holds func(netip.Prefix) bool) bool {
	return !slices.ContainsFunc(cidrs.Prefixes(), func(p netip.Prefix) bool { return !holds(p) })
}

// record stores an allocation in the best pool for it, or as foreign.
func (m *model) record(owner string, cidrs cidr.DualStack, preferred ...string) ipam.Allocation {
	tiers := []func(ipam.Pool) bool{
		func(p ipam.Pool) bool { return slices.Contains(preferred, p.Name) },
		func(p ipam.Pool) bool {
			return every(cidrs, func(b netip.Prefix) bool { return b.Bits() == lengthOf(p, ipam.Request{}, cidr.FamilyOf(b.Addr())) })
		},
		func(ipam.Pool) bool { return true },
	}
	for _, tier := range tiers {
		for _, status := range []ipam.Status{ipam.Active, ipam.Draining} {
			for _, p := range m.cfg.Pools {
				if tier(p) && p.Draining == (status == ipam.Draining) &&
					every(cidrs, func(b netip.Prefix) bool { return inOneOf(p.Ranges, b) && !m.reserved(b) }) {
					m.held[owner] = ipam.Allocation{Owner: owner, CIDRs: cidrs, Pool: p.Name, Status: status}
					return m.held[owner]
				}
			}
		}
	}
	m.held[owner] = ipam.Allocation{Owner: owner, CIDRs: cidrs, Status: ipam.Foreign}
	return m.held[owner]
}

func (m *model) occupy(owner string, cidrs cidr.DualStack) ipam.Allocation {
	if cidrs.IsZero() {
		return cmp.Or(m.held[owner], ipam.Allocation{Owner: owner})
	}
	m.listIgnored[owner] = true
	return m.record(owner, cidrs, m.held[owner].Pool)
}

func (m *model) release(owner string) (ipam.Allocation, bool) {
	m.listIgnored[owner] = true
	held, ok := m.held[owner]
	delete(m.held, owner)
	return held, ok
}

func (m *model) beginSync() { m.listIgnored, m.keptAlive = map[string]bool{}, map[string]bool{} }

func (m *model) endSync(listed []ipam.Allocation) (released []ipam.Allocation) {
	for _, l := range listed {
		m.keptAlive[l.Owner] = true
		if !m.listIgnored[l.Owner] && !l.CIDRs.IsZero() {
			m.record(l.Owner, l.CIDRs, m.held[l.Owner].Pool, l.Pool)
		}
	}
	for _, held := range m.allocations() {
		if !m.keptAlive[held.Owner] && !m.listIgnored[held.Owner] {
			released = append(released, held)
			delete(m.held, held.Owner)
		}
	}
	return released
}

func (m *model) reconfigure(cfg ipam.Config) {
	rangesIn := func(cfg ipam.Config, key poolFamily) []cidr.Range {
		if i := slices.IndexFunc(cfg.Pools, func(p ipam.Pool) bool { return p.Name == key.pool }); i >= 0 {
			return rangesOf(cfg.Pools[i].Ranges, key.family)
		}
		return nil
	}
	for key, last := range m.positions {
		now := rangesIn(cfg, key)
		i := slices.Index(now, rangesIn(m.cfg, key)[last.rangeIndex])
		if i < 0 {
			i = slices.IndexFunc(now, func(r cidr.Range) bool { return r.Contains(last.block.Addr()) })
		}
		if m.positions[key] = (candidate{last.block, i}); i < 0 {
			delete(m.positions, key)
		}
	}
	m.cfg = cfg
	for _, held := range m.allocations() {
		m.record(held.Owner, held.CIDRs, held.Pool)
	}
}

func (m *model) conflicts() (conflicts []ipam.Conflict) {
	all := m.allocations()
	for i, a := range all {
		for _, b := range all[i+1:] {
			for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
				x, _ := a.CIDRs.Get(f)
				y, _ := b.CIDRs.Get(f)
				if x.Bits() < y.Bits() {
					x, y = y, x
				}
				if x.Overlaps(y) {
					conflicts = append(conflicts, ipam.Conflict{A: a.Owner, B: b.Owner, Shared: cidr.RangeOfPrefix(x)})
				}
			}
		}
	}
	return conflicts
}

func (m *model) usage() (rows []ipam.Usage) {
	held := m.heldPrefixes()
	for _, p := range m.cfg.Pools {
		for _, f := range familiesOf(p) {
			capacity, free := map[netip.Prefix]bool{}, map[netip.Prefix]bool{}
			for _, c := range blocksOf(p, f, lengthOf(p, ipam.Request{}, f)) {
				if !m.reserved(c.block) && !skipped(p, c.block) {
					capacity[c.block] = true
					if !slices.ContainsFunc(held, c.block.Overlaps) {
						free[c.block] = true
					}
				}
			}
			row := ipam.Usage{Pool: p.Name, Family: f, Capacity: big.NewInt(int64(len(capacity))), Free: big.NewInt(int64(len(free)))}
			row.Addresses = sizeOf(cidr.Subtract(rangesOf(p.Ranges, f), append(m.allReserved(), p.Exclude...)))
			row.FreeAddresses = sizeOf(rangesOf(m.free(p.Name), f))
			if free := m.freeCIDRs(p, rangesOf(everywhere(), f)[0]); len(free) > 0 {
				row.LargestFree = slices.MinFunc(free, largestFirst)
			}
			for _, a := range m.held {
				if _, ok := a.CIDRs.Get(f); ok && a.Pool == p.Name {
					row.Owners++
				}
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// validConfig reports whether each family of each pool holds a block.
func validConfig(cfg ipam.Config) bool {
	for _, p := range cfg.Pools {
		for _, f := range familiesOf(p) {
			if len(blocksOf(p, f, lengthOf(p, ipam.Request{}, f))) == 0 {
				return false
			}
		}
	}
	return true
}
