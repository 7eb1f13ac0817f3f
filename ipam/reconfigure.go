package ipam

import "example.com/cidrplan/ipam/internal/engine"

// Config returns a copy of the current configuration, as it was given.
func (a *Allocator) Config() Config {
	a.lock()
	defer a.mu.Unlock()
	return *a.config.DeepCopy()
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
	space, err := newSpace(cfg)
	if err != nil {
		return (*Error)(err)
	}
	a.lock()
	defer a.mu.Unlock()
	renumber := space.Resume(a.space)
	a.space = space
	for h := range a.holders.All {
		a.hold(h, h.Value.cidrs, space.PoolFor(h.Value.cidrs, renumber(h.Value.pool), engine.NoPool))
	}
	space.UpdateRanks()
	cfg.DeepCopyInto(&a.config)
	return nil
}

func newSpace(cfg Config) (*engine.Space, *engine.Error) {
	return engine.New(cfg.Pools, cfg.Reserved, func(p Pool) engine.Pool[Order] { return engine.Pool[Order](p) })
}
