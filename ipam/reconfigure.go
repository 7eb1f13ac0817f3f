package ipam

import (
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
)

// Config returns a copy of the configuration in force, as it was given.
func (a *Allocator) Config() Config {
	a.lock()
	defer a.mu.Unlock()
	return a.layout.config.clone()
}

// Reconfigure puts cfg in force in one step. It fails as [New] does on a bad
// config, and then changes nothing. No holder is lost, and a pool that keeps
// its name keeps its [NextFit] place.
//
// A holding belongs to a pool if each of its prefixes lies within one of the
// pool's ranges and none is partly reserved. Of several such pools it stays in
// its own, else goes to one of its block size, else to any; ties go to pools
// that are not draining, then to the first. With no such pool it is [Foreign].
func (a *Allocator) Reconfigure(cfg Config) error {
	l, err := newLayout(cfg)
	if err != nil {
		return err
	}
	a.lock()
	defer a.mu.Unlock()
	a.handOver(&l)
	a.install(l)
	return nil
}

// handOver passes each pool's holders and places to the pool of its name in l.
func (a *Allocator) handOver(l *layout) {
	successors := make([]poolID, len(a.layout.pools))
	for i := range a.layout.pools {
		old := &a.layout.pools[i]
		if successors[i] = l.named(old.Name); successors[i] != noPool {
			for _, f := range old.families {
				l.pools[successors[i]].lane(f).resume(old.lane(f))
			}
		}
	}
	for h := range a.holders.all {
		if h.pool != noPool {
			h.pool = successors[h.pool]
		}
	}
}

// install puts l in force, taking each holder's pool as a hint. It builds the
// records afresh, since what is reserved and the usual block size may both
// have changed.
func (a *Allocator) install(l layout) {
	a.layout = l
	a.records = [2]*occupancy.Map{l.newRecord(ipnum.V4), l.newRecord(ipnum.V6)}
	for h := range a.holders.all {
		a.hold(h, h.cidrs, l.home(holding{h.cidrs, h.pool, noPool}))
	}
	for i, record := range a.records {
		record.Settle()
		for j := range l.pools {
			l.pools[j].lanes[i].record = record
		}
	}
}
