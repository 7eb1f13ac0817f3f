package assigntest_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/assigntest"
)

func ExampleStore() {
	ctx, store := context.Background(), new(assigntest.Store)
	tracker, _ := assign.New(ipam.Config{Pools: []ipam.Pool{{
		Name: "pods", Ranges: []cidr.Range{cidr.MustParseRange("10.0.0.0/16")},
	}}}, assign.Options{})
	leader, _ := assign.Lead(ctx, tracker, store)

	read := store.Put(assigntest.Object{Name: "node"})
	edited := store.Put(read) // by a user, after the controller has read it
	_, err := leader.Ensure(ctx, read, assign.Want{})
	fmt.Println(errors.Is(err, assign.ErrStale))
	written, err := leader.Ensure(ctx, edited, assign.Want{})
	fmt.Println(len(written.Blocks), err)
	// Output:
	// true
	// 1 <nil>
}

func ExampleTestStore() {
	store := new(assigntest.Store)
	fmt.Println(assigntest.TestStore(context.Background(), assigntest.Fixture[assigntest.Object]{
		Open: func() (assign.Store[assigntest.Object], error) { return store, nil },
		Create: func(name string) (assigntest.Object, error) {
			return store.Put(assigntest.Object{Name: name}), nil
		},
		Delete: func(obj assigntest.Object) error {
			store.Delete(obj.Name)
			return nil
		},
		Blocks: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24"), netip.MustParsePrefix("fd00::/64")},
	}))
	// Output: <nil>
}
