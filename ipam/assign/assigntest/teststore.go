package assigntest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// Fixture is what [TestStore] needs to test a Store.
type Fixture[T any] struct {
	// Open returns a Store for the same objects on each call, as another process
	// would open it.
	Open func() (assign.Store[T], error)
	// Create stores a new object that has no blocks and is not final. No other
	// object has the name, which is lowercase letters, but a deleted one may have had it.
	Create func(name string) (T, error)
	// Delete deletes an object, whatever its version.
	Delete func(T) error
	// Blocks are one or more blocks that an object can hold together.
	Blocks []netip.Prefix
	// DeleteFence, if set, deletes the fence as an administrator might.
	DeleteFence func() error
}

// TestStore checks an implementation of [assign.Store] against its contract. It
// returns an error that describes each fault that it found:
//
//	if err := assigntest.TestStore(t.Context(), fixture); err != nil {
//		t.Fatal(err)
//	}
//
// It takes the fence, and writes blocks with no regard to other objects, so give
// it a store that nothing else uses. It deletes the objects that it creates. Its
// calls come one at a time, so it cannot show that a conditional write is atomic.
// It has at most two objects at once, so it cannot show that List reads every page.
func TestStore[T any](ctx context.Context, f Fixture[T]) error {
	if f.Open == nil || f.Create == nil || f.Delete == nil || len(f.Blocks) == 0 {
		return fmt.Errorf("assigntest: %w: the Fixture needs Open, Create, Delete and Blocks", ipam.ErrInvalid)
	}
	t := tester[T]{Fixture: f}
	var errs [2]error
	t.store, errs[0] = f.Open()
	t.other, errs[1] = f.Open()
	if err := errors.Join(errs[:]...); err != nil {
		return fmt.Errorf("assigntest: opening the store: %w", err)
	}
	var faults []error
	report := func(subject string, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("assigntest: %s: %w", subject, err))
		}
	}
	report("Touch", t.withObject(ctx, t.testTouch))
	report("Write", t.withObject(ctx, t.testWrite))
	report("two objects", t.withObject(ctx, t.testBystander))
	report("a deleted object", t.testDelete(ctx))
	report("Fence", t.testFence(ctx))
	return errors.Join(faults...)
}

// subjectName is used again and again, to show that an owner is not.
const subjectName = "subject"

// A tester writes through store, and reads the result through both.
type tester[T any] struct {
	Fixture[T]
	store, other assign.Store[T]
}

// A version is an object, with what it held when it was read.
type version[T any] struct {
	assign.Object
	obj   T
	final bool
}

func (t tester[T]) describe(obj T) (version[T], error) {
	o, final, err := t.store.Describe(obj)
	if err != nil {
		return version[T]{}, fmt.Errorf("Describe: %w", err)
	}
	o.Blocks = slices.Clone(o.Blocks)
	return version[T]{o, obj, final}, nil
}

func (t tester[T]) create(ctx context.Context, name string) (version[T], error) {
	obj, err := t.Create(name)
	if err != nil {
		return version[T]{}, fmt.Errorf("creating an object: %w", err)
	}
	v, err := t.describe(obj)
	switch {
	case err != nil:
	case v.Owner == "" || v.final || len(v.Blocks) > 0:
		err = fmt.Errorf("a new object is described as %+v, final %t; it needs an owner, no blocks, and not to be final", v.Object, v.final)
	default:
		err = t.requireListed(ctx, v.Owner, &v)
	}
	if err != nil {
		return v, errors.Join(err, t.Delete(obj))
	}
	return v, nil
}

func (t tester[T]) withObject(ctx context.Context, test func(context.Context, version[T]) error) error {
	v, err := t.create(ctx, subjectName)
	if err != nil {
		return err
	}
	return errors.Join(test(ctx, v), t.Delete(v.obj))
}

// requireListed requires that owner is listed once, as want, or not at all if want is nil.
func (t tester[T]) requireListed(ctx context.Context, owner string, want *version[T]) error {
	for _, store := range []assign.Store[T]{t.store, t.other} {
		listed, err := store.List(ctx)
		if err != nil {
			return fmt.Errorf("List: %w", err)
		}
		var found []assign.Object
		for _, obj := range listed {
			v, err := t.describe(obj)
			if err != nil {
				return err
			}
			if v.Owner == owner {
				found = append(found, v.Object)
			}
		}
		if want == nil && len(found) > 0 {
			return fmt.Errorf("List has %+v, which was deleted", found)
		}
		if want != nil && (len(found) != 1 || !equal(found[0], want.Object)) {
			return fmt.Errorf("List has %+v, want %+v; it must read every object from the store itself", found, want.Object)
		}
	}
	return nil
}

func equal(a, b assign.Object) bool {
	return a.Owner == b.Owner && a.Version == b.Version && a.ShareKey == b.ShareKey && slices.Equal(a.Blocks, b.Blocks)
}

// requireWritten requires that a call on before returned and stored a newer
// version with these blocks, and that before is then stale.
func (t tester[T]) requireWritten(ctx context.Context, before version[T], blocks []netip.Prefix, written T, err error) (version[T], error) {
	if err != nil {
		return before, fmt.Errorf("it failed on the newest version: %w", err)
	}
	if now, err := t.describe(before.obj); err != nil || !equal(now.Object, before.Object) {
		return before, errors.Join(errors.New("it modified its argument; change a copy"), err)
	}
	after, err := t.describe(written)
	switch {
	case err != nil:
		return after, err
	case after.Owner != before.Owner || after.Version <= before.Version:
		return after, fmt.Errorf("it returned %+v for %+v; the owner must stay, and the version must rise", after.Object, before.Object)
	case !slices.Equal(after.Blocks, blocks):
		return after, fmt.Errorf("it left the blocks %v, want %v", after.Blocks, blocks)
	}
	if err := t.requireListed(ctx, after.Owner, &after); err != nil {
		return after, err
	}
	return after, t.requireStale(ctx, before, &after)
}

// requireStale requires that nothing can be written to old, and that the store
// still has current, which is nil if the object was deleted.
func (t tester[T]) requireStale(ctx context.Context, old version[T], current *version[T]) error {
	for _, store := range []assign.Store[T]{t.store, t.other} {
		for _, blocks := range [][]netip.Prefix{t.Blocks, nil} {
			if _, err := store.Write(ctx, old.obj, slices.Clone(blocks)); !errors.Is(err, assign.ErrStale) {
				return unexpected(fmt.Sprintf("a Write of %v to a stale version", blocks), err, assign.ErrStale)
			}
		}
		if _, err := store.Touch(ctx, old.obj); !errors.Is(err, assign.ErrStale) {
			return unexpected("a Touch of a stale version", err, assign.ErrStale)
		}
	}
	return t.requireListed(ctx, old.Owner, current)
}

func unexpected(call string, got, want error) error {
	if got == nil {
		return fmt.Errorf("%s succeeded; it must fail with %q", call, want.Error())
	}
	return fmt.Errorf("%s must fail with %q, not: %w", call, want.Error(), got)
}

func (t tester[T]) testTouch(ctx context.Context, v version[T]) error {
	for range 2 { // setting a field to a constant works only once
		touched, err := t.store.Touch(ctx, v.obj)
		if v, err = t.requireWritten(ctx, v, v.Blocks, touched, err); err != nil {
			return err
		}
	}
	return nil
}

func (t tester[T]) testWrite(ctx context.Context, v version[T]) error {
	for _, blocks := range [][]netip.Prefix{t.Blocks, t.Blocks[:len(t.Blocks)-1], nil} {
		if v.final || slices.Equal(blocks, v.Blocks) {
			break
		}
		written, err := t.store.Write(ctx, v.obj, slices.Clone(blocks))
		if v, err = t.requireWritten(ctx, v, blocks, written, err); err != nil {
			return err
		}
		if !v.final {
			touched, err := t.store.Touch(ctx, v.obj)
			if v, err = t.requireWritten(ctx, v, blocks, touched, err); err != nil {
				return fmt.Errorf("the Touch that followed: %w", err)
			}
		}
	}
	return nil
}

// testBystander requires that a write to v leaves another object alone. The two may
// have the same version, so a condition on that alone is not enough.
func (t tester[T]) testBystander(ctx context.Context, v version[T]) (err error) {
	bystander, err := t.create(ctx, "bystander")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Delete(bystander.obj)) }()
	written, err := t.store.Write(ctx, v.obj, slices.Clone(t.Blocks))
	if _, err := t.requireWritten(ctx, v, t.Blocks, written, err); err != nil {
		return err
	}
	if err := t.requireListed(ctx, bystander.Owner, &bystander); err != nil {
		return fmt.Errorf("after a Write to another object: %w", err)
	}
	return nil
}

func (t tester[T]) testDelete(ctx context.Context) error {
	deleted, err := t.create(ctx, subjectName)
	if err != nil {
		return err
	}
	if err := t.Delete(deleted.obj); err != nil {
		return fmt.Errorf("deleting it: %w", err)
	}
	if err := t.requireStale(ctx, deleted, nil); err != nil {
		return err
	}
	return t.withObject(ctx, func(ctx context.Context, next version[T]) error {
		if next.Owner == deleted.Owner {
			return fmt.Errorf("the next object has its owner, %q; an owner must never be reused", next.Owner)
		}
		if err := t.requireStale(ctx, deleted, nil); err != nil {
			return fmt.Errorf("once another was created: %w", err)
		}
		return t.requireListed(ctx, next.Owner, &next)
	})
}

// testFence takes the fence in turn, and requires each time that only the newest check passes.
func (t tester[T]) testFence(ctx context.Context) error {
	var earlier []func(context.Context) error
	requireFenced := func(when string) error {
		for _, check := range earlier {
			if err := check(ctx); !errors.Is(err, assign.ErrFenced) {
				return unexpected("an earlier check, "+when+",", err, assign.ErrFenced)
			}
		}
		return nil
	}
	take := func(store assign.Store[T]) error {
		check, err := store.Fence(ctx)
		if err != nil {
			return fmt.Errorf("it failed: %w", err)
		}
		if check == nil {
			return errors.New("it returned no check")
		}
		if err := errors.Join(check(ctx), check(ctx)); err != nil {
			return fmt.Errorf("the newest check failed: %w", err)
		}
		err = requireFenced("after the fence was taken again")
		earlier = append(earlier, check)
		return err
	}
	deleteFence := func() error {
		if err := t.DeleteFence(); err != nil {
			return fmt.Errorf("deleting it: %w", err)
		}
		return nil
	}
	for _, store := range []assign.Store[T]{t.store, t.other, t.store, t.store} {
		if err := take(store); err != nil {
			return err
		}
	}
	if t.DeleteFence == nil {
		return nil
	}
	// A counter that starts again would bring back a check that was not called in between.
	for range 2 {
		if err := deleteFence(); err != nil {
			return err
		}
		if err := take(t.other); err != nil {
			return err
		}
	}
	if err := deleteFence(); err != nil {
		return err
	}
	return requireFenced("after the fence was deleted")
}
