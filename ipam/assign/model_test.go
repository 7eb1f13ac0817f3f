package assign_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// A model is the Tracker's contract, written plainly: one list of blocks, which
// every question scans, and a new Allocator for each question about pools.
type model struct {
	cfg    ipam.Config
	delay  time.Duration
	now    time.Time
	synced bool
	tick   int // orders calls
	owners map[string]*modelOwner
	blocks []modelBlock // each is moved to the end when its state changes
}

type modelOwner struct {
	version                  uint64
	shareKey                 string
	seen, deleted, ambiguous bool
	recorded, forgotten      int // ticks
}

type modelBlock struct {
	assign.Block
	shareKey string
	paired   bool // granted together with the owner's next block
}

func (b modelBlock) cooling() bool { return !b.Until.IsZero() }
func (b modelBlock) held() bool    { return !b.Pending && !b.cooling() }

// rivals reports whether b keeps another owner with this key from p.
func (b modelBlock) rivals(owner, shareKey string, p netip.Prefix) bool {
	return b.Owner != owner && b.Prefix.Overlaps(p) && (shareKey == "" || b.shareKey != shareKey || b.Prefix != p)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (m *model) next() int {
	m.tick++
	return m.tick
}

func (m *model) owner(name string) *modelOwner {
	if m.owners[name] == nil {
		m.owners[name] = new(modelOwner)
	}
	return m.owners[name]
}

func (m *model) where(match func(modelBlock) bool) []modelBlock {
	return slices.DeleteFunc(slices.Clone(m.blocks), func(b modelBlock) bool { return !match(b) })
}

func (m *model) advance(d time.Duration) {
	m.now = m.now.Add(d)
	m.blocks = m.where(func(b modelBlock) bool { return !b.cooling() || b.Until.After(m.now) })
}

func (m *model) index(owner string, p netip.Prefix) int {
	return slices.IndexFunc(m.blocks, func(b modelBlock) bool { return b.Owner == owner && b.Prefix == p })
}

func (m *model) holds(owner string, p netip.Prefix) bool {
	i := m.index(owner, p)
	return i >= 0 && m.blocks[i].held()
}

func (m *model) put(b modelBlock) {
	if i := m.index(b.Owner, b.Prefix); i >= 0 {
		b.paired = m.blocks[i].paired
		m.blocks = slices.Delete(m.blocks, i, i+1)
	}
	m.blocks = append(m.blocks, b)
}

func (m *model) endAllBut(owner string, keep []netip.Prefix) {
	for _, pending := range []bool{false, true} {
		for _, b := range m.where(func(b modelBlock) bool { return b.Owner == owner && !b.cooling() && b.Pending == pending }) {
			if !slices.Contains(keep, b.Prefix) {
				b.Pending, b.Until = false, m.now.Add(m.delay)
				m.put(b)
			}
		}
	}
	m.advance(0)
}

func (m *model) observe(o assign.Object) (err error) {
	valid := slices.DeleteFunc(slices.Clone(o.Blocks), func(p netip.Prefix) bool { return !p.IsValid() })
	if len(valid) < len(o.Blocks) {
		err = ipam.ErrInvalid
	}
	known := m.owner(o.Owner)
	switch {
	case !known.seen || o.Version > known.version:
		*known = modelOwner{version: o.Version, shareKey: o.ShareKey, seen: true, recorded: m.next(), forgotten: known.forgotten}
		m.endAllBut(o.Owner, valid)
	case o.Version < known.version || known.deleted:
		return err
	default:
		lost := m.where(func(b modelBlock) bool { return b.Owner == o.Owner && b.held() && !slices.Contains(valid, b.Prefix) })
		gained := slices.ContainsFunc(valid, func(p netip.Prefix) bool { return !m.holds(o.Owner, p) })
		if known.ambiguous = known.ambiguous || gained || len(lost) > 0 || o.ShareKey != known.shareKey; known.ambiguous {
			err = ipam.ErrInvalid
		}
		if o.ShareKey != known.shareKey {
			known.shareKey = ""
		}
	}
	// Blocks that were pending are held last, in the order in which they were proposed.
	proposed := m.where(func(b modelBlock) bool { return b.Owner == o.Owner && b.Pending && slices.Contains(valid, b.Prefix) })
	for _, p := range valid {
		if i := m.index(o.Owner, p); i < 0 || m.blocks[i].cooling() {
			m.put(modelBlock{Block: assign.Block{Owner: o.Owner, Prefix: p}})
		}
	}
	for _, b := range proposed {
		b.Pending = false
		m.put(b)
	}
	for i, b := range m.blocks {
		if b.Owner == o.Owner && !b.cooling() {
			m.blocks[i].shareKey = known.shareKey
		}
	}
	return err
}

// versions returns the version that is known of each owner.
func (m *model) versions() map[string]uint64 {
	versions := map[string]uint64{}
	for name, known := range m.owners {
		if known.seen {
			versions[name] = known.version
		}
	}
	return versions
}

func (m *model) forget(owner string) []assign.Block {
	released := m.report(func(b modelBlock) bool { return b.Owner == owner && !b.cooling() })
	m.endAllBut(owner, nil)
	m.owner(owner).deleted, m.owner(owner).forgotten = true, m.next()
	return released
}

// sync ends a Sync that called its list at the tick started, when it knew these versions.
func (m *model) sync(started int, versions map[string]uint64, objects []assign.Object) (released []assign.Block, err error) {
	if slices.ContainsFunc(objects, func(o assign.Object) bool { return o.Version < versions[o.Owner] }) {
		m.synced = false
		return nil, assign.ErrRewound
	}
	gone := func(name string) bool {
		known := m.owner(name)
		return known.seen && !known.deleted && known.recorded < started &&
			!slices.ContainsFunc(objects, func(o assign.Object) bool { return o.Owner == name })
	}
	released = m.report(func(b modelBlock) bool { return gone(b.Owner) && !b.cooling() })
	for _, name := range slices.Sorted(maps.Keys(m.owners)) {
		if gone(name) {
			m.forget(name)
		} else if known := m.owner(name); known.deleted && known.forgotten < started {
			*known = modelOwner{}
		}
	}
	changed := map[string]bool{}
	for name, known := range m.owners {
		changed[name] = known.recorded > started
	}
	for _, o := range objects {
		if m.owner(o.Owner).forgotten < started {
			err = cmp.Or(m.observe(o), err)
		}
	}
	for _, o := range objects {
		if known := m.owner(o.Owner); known.forgotten < started && !changed[o.Owner] && o.Version < known.version {
			o.Version, o.ShareKey = known.version, known.shareKey
			o.Blocks = slices.DeleteFunc(slices.Clone(o.Blocks), func(p netip.Prefix) bool { return !p.IsValid() || m.holds(o.Owner, p) })
			if len(o.Blocks) > 0 {
				err = m.observe(o)
			}
		}
	}
	m.synced = true
	return released, err
}

// report returns the matching blocks as a Tracker does, but with no pool or status.
func (m *model) report(match func(modelBlock) bool) (blocks []assign.Block) {
	for _, b := range m.where(match) {
		if !b.cooling() {
			b.Conflict = firstOwner(m.where(func(o modelBlock) bool { return o.held() && o.rivals(b.Owner, b.shareKey, b.Prefix) }))
		}
		blocks = append(blocks, b.Block)
	}
	slices.SortFunc(blocks, func(a, b assign.Block) int {
		return cmp.Or(cmp.Compare(a.Owner, b.Owner), cidr.RangeOfPrefix(a.Prefix).Compare(cidr.RangeOfPrefix(b.Prefix)))
	})
	return blocks
}

func firstOwner(blocks []modelBlock) string {
	if len(blocks) == 0 {
		return ""
	}
	return slices.MinFunc(blocks, func(a, b modelBlock) int { return cmp.Compare(a.Owner, b.Owner) }).Owner
}

// allocator returns one in which every block is held.
func (m *model) allocator() *ipam.Allocator {
	var taken []ipam.Allocation
	for i, b := range m.blocks {
		taken = append(taken, ipam.Allocation{Owner: fmt.Sprint(i), CIDRs: must(cidr.NewDualStack(b.Prefix))})
	}
	return must(ipam.New(m.cfg, taken...))
}

// propose returns the results and an error for each Want, or one for the call.
func (m *model) propose(o assign.Object, wants []assign.Want) ([]ipam.Allocation, []error) {
	if err := m.observe(o); err != nil {
		return nil, []error{err}
	}
	if !m.synced {
		return nil, []error{assign.ErrNotSynced}
	}
	if known := m.owner(o.Owner); known.deleted || known.version > o.Version {
		return nil, []error{assign.ErrStale}
	}
	results, errs := make([]ipam.Allocation, len(wants)), make([]error, len(wants))
	var given []netip.Prefix
	for _, exact := range []bool{true, false} {
		for i, w := range wants {
			w.Owner = o.Owner
			switch {
			case w.CIDRs.IsZero() == exact:
				continue
			case exact:
				results[i], errs[i] = m.claim(w, given)
			default:
				results[i], errs[i] = m.allocate(w.Request, given)
			}
			given = append(given, results[i].CIDRs.Prefixes()...)
		}
	}
	return results, errs
}

func (m *model) grant(owner string, prefixes ...netip.Prefix) {
	for _, p := range prefixes {
		if i := m.index(owner, p); i < 0 || m.blocks[i].cooling() {
			if pending := m.pendingOf(owner); len(pending) > 0 {
				m.blocks[m.index(owner, pending[len(pending)-1])].paired = false
			}
			m.put(modelBlock{Block: assign.Block{Owner: owner, Prefix: p, Pending: true}, shareKey: m.owner(owner).shareKey})
		}
	}
}

func (m *model) pendingOf(owner string) (pending []netip.Prefix) {
	for _, b := range m.where(func(b modelBlock) bool { return b.Owner == owner && b.Pending }) {
		pending = append(pending, b.Prefix)
	}
	return pending
}

// A takenError is a conflict with the owner that it names.
type takenError string

func (e takenError) Error() string { return string(e) }

func (m *model) claim(w assign.Want, given []netip.Prefix) (ipam.Allocation, error) {
	empty, prefixes := must(ipam.New(m.cfg)), w.CIDRs.Prefixes()
	got, err := empty.Claim(w.Request, w.CIDRs)
	if errors.Is(err, ipam.ErrInvalid) {
		return got, err
	}
	held := !slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return !m.holds(w.Owner, p) })
	for _, p := range prefixes {
		rival := firstOwner(m.where(func(b modelBlock) bool { return b.rivals(w.Owner, m.owner(w.Owner).shareKey, p) }))
		if rival != "" && !held {
			return ipam.Allocation{}, takenError(rival)
		}
		if slices.ContainsFunc(given, p.Overlaps) {
			return ipam.Allocation{}, takenError(w.Owner)
		}
	}
	if held {
		return empty.Occupy(w.Owner, w.CIDRs)
	}
	if err == nil {
		m.grant(w.Owner, prefixes...)
	}
	return got, err
}

func (m *model) allocate(req ipam.Request, given []netip.Prefix) (ipam.Allocation, error) {
	reusable := m.reusable(req.Owner, given)
	for i := range reusable {
		if got := m.reuseWhole(req, reusable, i); !got.CIDRs.IsZero() {
			return got, nil
		}
	}
	for _, p := range reusable {
		for _, pool := range m.poolNames(req) {
			families, other := m.familiesGivenWith(req, pool, p), req
			other.Pools, other.Families = []string{pool}, []cidr.Family{cidr.IPv4 + cidr.IPv6 - cidr.FamilyOf(p.Addr())}
			if added, err := m.allocator().Allocate(other); err == nil && families != nil {
				return m.reuse(req.Owner, pool, families, p, added.CIDRs.Primary()), nil
			}
		}
	}
	got, err := m.allocator().Allocate(req)
	m.grant(req.Owner, got.CIDRs.Prefixes()...)
	if len(got.CIDRs.Prefixes()) == 2 {
		m.blocks[m.index(req.Owner, got.CIDRs.Primary())].paired = true
	}
	return got, err
}

// reuseWhole returns a result that has reusable[i] and nothing new, if there is one.
func (m *model) reuseWhole(req ipam.Request, reusable []netip.Prefix, i int) ipam.Allocation {
	p := reusable[i]
	at := m.index(req.Owner, p)
	var pairs [][]netip.Prefix
	for _, older := range reusable[:i] {
		pairs = append(pairs, []netip.Prefix{older, p})
	}
	for _, b := range m.blocks[at+1:] {
		if b.Owner == req.Owner && !b.held() && b.Pending == m.blocks[at].Pending {
			if m.blocks[at].paired && slices.Contains(reusable, b.Prefix) {
				pairs = append(pairs, []netip.Prefix{p, b.Prefix})
			}
			break
		}
	}
	for _, pair := range pairs {
		for _, pool := range m.poolNames(req) {
			if pair[0].Addr().Is4() == pair[1].Addr().Is4() {
				continue
			}
			if families := m.familiesGivenWith(req, pool, pair[0]); families != nil && m.familiesGivenWith(req, pool, pair[1]) != nil {
				return m.reuse(req.Owner, pool, families, pair...)
			}
		}
	}
	for _, pool := range m.poolNames(req) {
		if families := m.familiesGivenWith(req, pool, p); len(families) == 1 {
			m.blocks[at].paired = false
			return m.reuse(req.Owner, pool, families, p)
		}
	}
	return ipam.Allocation{}
}

func (m *model) reuse(owner, pool string, families []cidr.Family, prefixes ...netip.Prefix) ipam.Allocation {
	m.grant(owner, prefixes...)
	if pending := m.pendingOf(owner); len(prefixes) == 2 && slices.Index(pending, prefixes[1]) == slices.Index(pending, prefixes[0])+1 {
		m.blocks[m.index(owner, prefixes[0])].paired = true
	}
	if cidr.FamilyOf(prefixes[0].Addr()) != families[0] {
		slices.Reverse(prefixes)
	}
	return ipam.Allocation{Owner: owner, CIDRs: must(cidr.NewDualStack(prefixes...)), Pool: pool, Status: ipam.Active}
}

// reusable returns the pending, then the cooling, blocks that nothing is in the way of.
func (m *model) reusable(owner string, given []netip.Prefix) (reusable []netip.Prefix) {
	for _, pending := range []bool{true, false} {
		for _, b := range m.where(func(b modelBlock) bool { return b.Owner == owner && !b.held() && b.Pending == pending }) {
			inTheWay := m.where(func(o modelBlock) bool { return o.Prefix.Overlaps(b.Prefix) && (o.Owner != owner || o.held()) })
			if len(inTheWay) == 0 && !slices.ContainsFunc(given, b.Prefix.Overlaps) {
				reusable = append(reusable, b.Prefix)
			}
		}
	}
	return reusable
}

func (m *model) poolNames(req ipam.Request) []string {
	names := req.Pools
	for _, p := range m.cfg.Pools {
		if req.Pools == nil && !p.Manual {
			names = append(names, p.Name)
		}
	}
	return names
}

// familiesGivenWith returns the families that pool gives req when p is all that
// is free of its family, or nil if p is not among what it gives.
func (m *model) familiesGivenWith(req ipam.Request, pool string, p netip.Prefix) (families []cidr.Family) {
	cfg, everything := m.cfg, cidr.RangeOfPrefix(netip.PrefixFrom(p.Addr(), 0))
	cfg.Reserved = append(cidr.Subtract([]cidr.Range{everything}, []cidr.Range{cidr.RangeOfPrefix(p)}), cfg.Reserved...)
	req.Pools = []string{pool}
	got, _ := must(ipam.New(cfg)).Allocate(req)
	if slices.Contains(got.CIDRs.Prefixes(), p) {
		for _, block := range got.CIDRs.Prefixes() {
			families = append(families, cidr.FamilyOf(block.Addr()))
		}
	}
	return families
}
