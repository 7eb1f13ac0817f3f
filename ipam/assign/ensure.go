package assign

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// Ensure makes obj hold what wants describe, and nothing else, and returns it as
// it is then stored. The Wants are all that it should have, held or not, so with
// none it gives up its blocks. They are written in the order of the Wants.
//
// obj may come from a cache. Ensure never writes a final object, and writes
// nothing when there is nothing to change and no earlier write that could still land.
//
// A held block satisfies one Want, if it has a family, length, Within and CIDRs
// that the Want allows. It is kept wherever it lies, even in a draining pool or in
// none, unless the Want has Move. A Want with no Families is satisfied by one block
// of either family, and keeps one of each. A Want for two families with one held
// asks for the other. CIDRs that overlap the block of another Want are refused.
//
// If a Want is refused, the object keeps the blocks that it may have replaced: those
// of its families that no other Want has or replaces. It is never left with none
// because of a refusal. The rest is written, and the error wraps an [*ipam.Error] for
// each such Want, as that of [Tracker.Propose] does. Call Ensure again when a block
// may have come free, which includes one that this call gave up.
//
// With any other error Ensure returns obj, and there is nothing to clean up. After
// [ErrStale], read the object again. After [ErrFenced], another Leader is the
// writer. A write that failed in another way may still land, so its blocks stay
// taken until Ensure is called for the object again, or it changes.
func (l *Leader[T]) Ensure(ctx context.Context, obj T, wants ...Want) (T, error) {
	if err := l.usable(); err != nil {
		return obj, err
	}
	o, final, err := l.describe(obj)
	if err != nil {
		return obj, err
	}
	if err := l.tracker.Observe(o); err != nil || final {
		return obj, err
	}

	held := canonical(o.Blocks)
	blocks, refusal, err := l.tracker.proposeAll(o, held, wants)
	if err != nil {
		return obj, err
	}
	changed := !sameBlocks(blocks, held)
	if !changed && !slices.ContainsFunc(l.tracker.Blocks(o.Owner), func(b Block) bool { return b.Pending }) {
		return obj, refusal
	}
	written, err := l.write(ctx, obj, o, blocks, changed)
	if err != nil {
		return obj, err
	}
	return written, refusal
}

// proposeAll returns the blocks that o, which has held, should hold for wants.
//
// New blocks can change which Want an old one is taken for. So it plans again from
// its own result, as the next Ensure would, until nothing changes.
func (t *Tracker) proposeAll(o Object, held []netip.Prefix, wants []Want) (blocks []netip.Prefix, refusal, err error) {
	var served []Want // asked for again in each round, so that no other Want gets their blocks
	blocks = held
	for round := range 2*len(wants) + 1 {
		change := planChange(t, o.Owner, blocks, wants)
		asks := change.asks()
		var granted []ipam.Allocation
		if refusal = nil; round == 0 || len(asks) > 0 {
			if granted, refusal = t.Propose(o, slices.Concat(served, asks)...); refusal != nil && len(granted) == 0 {
				return nil, nil, refusal
			}
			granted = granted[len(served):]
		}
		if errs := change.refusals(); errs != nil {
			refusal = errors.Join(refusal, errors.Join(errs...))
		}
		for i, g := range granted {
			if !g.CIDRs.IsZero() {
				served = append(served, asks[i])
			}
		}
		next := change.result(granted)
		if sameBlocks(next, blocks) || refusal != nil && len(next) == 0 {
			break
		}
		blocks = next
	}
	return blocks, refusal, nil
}

// write gives obj, which o describes, a new version that holds blocks.
func (l *Leader[T]) write(ctx context.Context, obj T, o Object, blocks []netip.Prefix, changed bool) (written T, err error) {
	// obj was read before this check, and so before any successor touches it.
	if err := l.check(ctx); err != nil {
		return obj, fmt.Errorf("assign: not writing %q: %w", o.Owner, err)
	}
	method := "Write"
	if changed {
		written, err = l.store.Write(ctx, obj, slices.Clone(blocks))
	} else {
		method = "Touch" // only a newer version ends a pending block
		written, err = l.store.Touch(ctx, obj)
	}
	if err != nil {
		return obj, fmt.Errorf("assign: writing %q: %w", o.Owner, err)
	}
	after, err := l.describeWritten(method, o, written)
	if err != nil {
		return obj, err
	}
	if err := l.tracker.Observe(after); err != nil {
		return obj, err
	}
	if !sameBlocks(canonical(after.Blocks), blocks) {
		return obj, invalidf("blocks", "%q holds %v after a write of %v; store exactly the blocks that are given", o.Owner, after.Blocks, blocks)
	}
	// A probe that gets no answer says nothing about this write. The next one repeats it.
	if err := l.probe(ctx, obj, after); err != nil && l.usable() != nil {
		return obj, err
	}
	return written, nil
}

// canonical returns blocks as a Tracker reads them, each once, in their order.
func canonical(blocks []netip.Prefix) []netip.Prefix {
	var result []netip.Prefix
	seen := make(map[netip.Prefix]bool, len(blocks))
	for _, b := range blocks {
		if p, ok := cidr.RangeOfPrefix(b).Prefix(); ok && !seen[p] {
			result, seen[p] = append(result, p), true
		}
	}
	return result
}

// sameBlocks reports whether a and b differ at most in order.
func sameBlocks(a, b []netip.Prefix) bool {
	sorted := func(blocks []netip.Prefix) []netip.Prefix {
		return slices.SortedFunc(slices.Values(blocks), func(p, q netip.Prefix) int {
			return cidr.RangeOfPrefix(p).Compare(cidr.RangeOfPrefix(q))
		})
	}
	return slices.Equal(a, b) || len(a) == len(b) && slices.Equal(sorted(a), sorted(b))
}
