package assign

import (
	"net/netip"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/internal/engine"
)

// Most objects get their blocks once and keep them until they are deleted. Those steps
// take the short paths here, in which there is nothing to reuse, mark or settle.

// isBare reports whether r has no entry and no share key.
func (x *index) isBare(r record) bool {
	return r.Value.inUse.last == 0 && !r.Value.hasShareKey && x.listOf(r, cooling).last == 0
}

// holdFirst gives blocks to a bare record, if they are valid and at most one of each
// family. It reports whether they were; otherwise it may have given some.
func (x *index) holdFirst(r record, blocks []netip.Prefix) bool {
	var previous ipnum.Family
	for i, p := range blocks {
		b := ipnum.BlockOf(p)
		if !b.IsValid() || b.Family == previous || i > 1 {
			return false
		}
		previous = b.Family
		_, e := x.add(r, b, held, x.space.PoolOf(b, engine.NoPool))
		x.count(e)
	}
	return true
}

// proposeFirst serves the only Want of a bare record. The Want has no CIDRs.
func (x *index) proposeFirst(r record, w *Want, result *ipam.Allocation) *engine.Error {
	req := engine.Request(w.Request)
	req.Owner = r.Owner
	if err := req.Validate(); err != nil {
		return err
	}
	pool, cidrs, err := x.space.Next(&req)
	if err != nil {
		return err
	}
	_, first := x.add(r, cidrs.First(), pending, pool)
	x.count(first)
	if b := cidrs.Second(); b.IsValid() {
		_, second := x.add(r, b, pending, pool)
		x.count(second)
		first.flags |= paired
	}
	x.report(result, r, grant{cidrs, pool})
	return nil
}

// confirm makes the pending entries of r held, if o has just those and the held ones.
// It reports whether it has.
func (x *index) confirm(r record, o *Object) bool {
	if !x.hasOnly(r, pending, o) {
		return false
	}
	for id, e := range x.each(r.Value.inUse) {
		if e.state == pending {
			x.setState(id, e, held)
		}
	}
	return true
}

// forgetSole forgets r and frees its block at once, if it has exactly one in use and
// no share key. It reports whether it has.
func (x *index) forgetSole(r record, released *Block) bool {
	id := r.Value.inUse.last
	if id == 0 || r.Value.hasShareKey {
		return false
	}
	e := x.entries.at(id)
	if e.next != id {
		return false
	}
	x.describe(released, r, id, e)
	x.free(id, e)
	r.Value.inUse = entryList{}
	r.Value.presence = deleted
	return true
}
