package ipam

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/overlap"
)

// A layout is a valid Config in the form that the allocator works from.
type layout struct {
	config   Config
	pools    []pool
	byName   map[string]poolID
	reserved *overlap.Index[struct{}] // nil if config.Reserved is empty
	byRange  *overlap.Index[poolID]   // nil if there are few enough ranges to scan
}

// fewRanges is the most ranges that are scanned and not indexed. Most configs
// have one or two, for which a scan is cheaper.
const fewRanges = 8

// A poolID is an index into layout.pools, or noPool.
type poolID int32

const noPool poolID = -1

// newLayout validates and copies cfg.
func newLayout(cfg Config) (layout, error) {
	cfg = cfg.clone()
	l := layout{config: cfg, pools: make([]pool, len(cfg.Pools)), byName: make(map[string]poolID, len(cfg.Pools))}
	for i := range cfg.Pools {
		if err := l.addPool(poolID(i)); err != nil {
			err.Pool = cfg.Pools[i].Name
			return layout{}, err
		}
	}
	if err := validateRanges("reserved", cfg.Reserved); err != nil {
		return layout{}, err
	}
	err := l.index()
	return l, err
}

// index fills in reserved and byRange.
func (l *layout) index() (err error) {
	var pooled []overlap.Entry[poolID]
	for id, p := range l.config.Pools {
		for _, r := range p.Ranges {
			pooled = append(pooled, overlap.Entry[poolID]{Range: r, Value: poolID(id)})
		}
	}
	if len(pooled) > fewRanges {
		l.byRange, err = overlap.NewIndex(pooled)
	}
	reserved := make([]overlap.Entry[struct{}], len(l.config.Reserved))
	for i, r := range l.config.Reserved {
		reserved[i].Range = r
	}
	if len(reserved) > 0 && err == nil {
		l.reserved, err = overlap.NewIndex(reserved)
	}
	return err
}

func (l *layout) addPool(id poolID) *Error {
	name := l.config.Pools[id].Name
	if name == "" {
		return invalidf("name", "is empty in pool %d of %d; give each pool a name", id+1, len(l.pools))
	}
	if _, taken := l.byName[name]; taken {
		return invalidf("name", "is used twice; give each pool its own")
	}
	l.byName[name] = id
	return l.pools[id].init(id, &l.config.Pools[id])
}

// named returns the pool with this name, or noPool.
func (l *layout) named(name string) poolID {
	if name != "" {
		if id, ok := l.byName[name]; ok {
			return id
		}
	}
	return noPool
}

// candidate returns the ith pool for req to try, or nil if req names one that
// does not exist.
func (l *layout) candidate(req *Request, i int) *pool {
	if len(req.Pools) == 0 {
		return &l.pools[i]
	}
	if id := l.named(req.Pools[i]); id != noPool {
		return &l.pools[id]
	}
	return nil
}

func (l *layout) candidateCount(req *Request) int {
	if len(req.Pools) == 0 {
		return len(l.pools)
	}
	return len(req.Pools)
}

// reservations returns the reserved ranges that overlap r.
func (l *layout) reservations(r cidr.Range) (ranges []cidr.Range) {
	for entry := range l.reserved.Search(r) {
		ranges = append(ranges, entry.Range)
	}
	if mapped := cidr.Range(ipnum.Mapped().Span()); mapped.Overlaps(r) {
		ranges = append(ranges, mapped)
	}
	return ranges
}

// newRecord returns a record of family f in which only what is reserved is taken.
func (l *layout) newRecord(f ipnum.Family) *occupancy.Map {
	order := defaultOrders[f.Index()]
	for _, p := range slices.Backward(l.pools) {
		if p.has(f) && !p.Draining {
			order = p.lanes[f.Index()].order
		}
	}
	record := occupancy.New(f, uint(order))
	everything := ipnum.Block{Order: uint8(f.Width()), Family: f}
	for _, r := range cidr.Merge(l.reservations(cidr.Range(everything.Span()))...) {
		for _, p := range r.Prefixes() {
			base, _ := ipnum.FromAddrVerbatim(p.Addr())
			record.Add(base, f.Width()-uint(p.Bits()))
		}
	}
	return record
}

// describe sets out to what h holds, as callers see it. It does not return
// it, since copying a struct that was just written stalls the CPU.
func (l *layout) describe(h *holder, out *Allocation) {
	out.Owner, out.CIDRs, out.Pool, out.Status = h.owner, cidr.DualStack(h.cidrs), "", Foreign
	if h.pool != noPool {
		out.Pool, out.Status = l.pools[h.pool].Name, l.pools[h.pool].status
	}
}

// appendDescribed appends what h holds to list.
func (l *layout) appendDescribed(list []Allocation, h *holder) []Allocation {
	list = append(list, Allocation{})
	l.describe(h, &list[len(list)-1])
	return list
}
