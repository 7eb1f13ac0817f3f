package ipam

import "example.com/cidrplan/internal/ipnum"

// Config returns a copy of the current configuration, as it was given.
func (a *Allocator) Config() Config {
	a.lock()
	defer a.mu.Unlock()
	return a.pools.config.clone()
}

// Reconfigure replaces the configuration atomically. It fails as [New] does on a
// bad config, and then changes nothing. No holder is lost, and a pool that keeps
// its name keeps its [NextFit] position. It visits every holder, so it costs
// about as much as New.
//
// An allocation belongs to a pool if each of its prefixes lies within one of the
// pool's ranges and none is partly reserved. If several pools qualify, it stays
// in its current one, or else goes to one with its block size, or else to any.
// Ties go to a pool that is not draining, then to the first. If no pool
// qualifies, it is [Foreign].
func (a *Allocator) Reconfigure(cfg Config) error {
	pools, err := newPoolSet(cfg)
	if err != nil {
		return err
	}
	a.lock()
	defer a.mu.Unlock()
	a.carryOver(&pools)
	a.install(pools)
	return nil
}

// carryOver passes each pool's holders and positions to the pool of the same
// name in next.
func (a *Allocator) carryOver(next *poolSet) {
	newIDs := make([]poolID, len(a.pools.pools))
	for i, old := range a.pools.pools {
		if newIDs[i] = next.idOf(old.Name); newIDs[i] == noPool {
			continue
		}
		for _, f := range old.families {
			if fp := next.pools[newIDs[i]].family(f); fp != nil {
				fp.resume(old.family(f))
			}
		}
	}
	for h := range a.holders.All {
		if h.Value.pool != noPool {
			h.Value.pool = newIDs[h.Value.pool]
		}
	}
}

// install switches to pools, taking each holder's pool as a hint. It rebuilds
// a.occupied, since the reserved ranges and the usual block size may both have
// changed.
func (a *Allocator) install(pools poolSet) {
	a.pools, a.occupied = pools, pools.newMaps()
	for h := range a.holders.All {
		a.hold(h, h.Value.cidrs, a.pools.poolFor(h.Value.cidrs, h.Value.pool, noPool))
	}
	for _, m := range a.occupied {
		m.UpdateRanks()
	}
	for _, p := range pools.pools {
		for _, f := range p.families {
			p.family(f).occupied = a.occupied[ipnum.Family(f).Index()]
		}
	}
}
