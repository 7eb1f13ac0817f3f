package ipam

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam/internal/engine"
)

// Resize changes the prefix length of owner's block of family f, and never moves
// it. The block grows to the prefix around it, or shrinks to its start. A pool
// whose Order is [Spread] leaves room for that.
//
// Resize fails with [ErrConflict], and names what is in the way, unless the added
// addresses are free, in the same range of the owner's pool, and not excluded. It fails
// with [ErrInvalid] if the owner has no block of family f, or f has no such length.
func (a *Allocator) Resize(owner string, f cidr.Family, bits int) (held Allocation, err error) {
	a.lock()
	defer a.mu.Unlock()
	h, _ := a.holders.Find(owner)
	if err := validateResize(owner, h, f, bits); err != nil {
		err.Family = f
		return Allocation{}, err
	}
	old, order := h.Value.cidrs.Get(ipnum.Family(f)), uint(f.BitLen()-bits)
	resized := ipnum.Block{Base: old.Base.Floor(order), Order: uint8(order), Family: old.Family}
	if resized.Order > old.Order {
		if err := a.checkGrowth(h, old, resized); err != nil {
			return Allocation{}, err
		}
	}
	var cidrs ipnum.Pair
	for b := range h.Value.cidrs.All {
		if b == old {
			b = resized
		}
		cidrs = cidrs.With(b)
	}
	a.recordCall(owner, ignoreList)
	a.describe(a.replace(owner, cidrs, engine.NoPool), &held)
	return held, nil
}

func validateResize(owner string, h holderRef, f cidr.Family, bits int) *Error {
	switch {
	case f.BitLen() == 0:
		return invalidf("family", "cannot be %v; give IPv4 or IPv6", f)
	case bits < 1 || bits > f.BitLen():
		return invalidf("bits", "cannot be %d; give an %v length from 1 to %d", bits, f, f.BitLen())
	case h.Entry == nil || !h.Value.cidrs.Has(ipnum.Family(f)):
		return invalidf("owner", "%q holds no %v block; allocate one first", owner, f)
	}
	return nil
}

func (a *Allocator) checkGrowth(h holderRef, old, grown ipnum.Block) *Error {
	for _, added := range [...]ipnum.Span{grown.Span().Before(old.Base), grown.Span().After(old.Last())} {
		for b := range added.Blocks {
			if !a.space.Map(b.Family).IsFree(b) {
				return a.errTaken(h.Owner, "grow into", b)
			}
		}
	}
	reason := a.space.WhyNotGrow(h.Value.pool, old, grown)
	if reason == "" {
		return nil
	}
	err := conflictf("%q cannot grow to %v: %s; change the pools, or ask for less", h.Owner, grown.Prefix(), reason)
	err.Pool, _ = a.space.Describe(h.Value.pool)
	err.Family = cidr.Family(grown.Family)
	return err
}
