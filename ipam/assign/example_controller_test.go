package assign_test

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// A service stands in for a Service of type LoadBalancer.
type service struct {
	uid       string
	version   uint64
	families  []cidr.Family
	requested cidr.DualStack
	shareKey  string
	addrs     []netip.Prefix
}

type controller struct {
	tracker *assign.Tracker
	leading func() bool
	// write stores addrs, and a new version even if they are unchanged. It fails
	// unless the stored object still has the UID and version of svc.
	write func(svc service, addrs []netip.Prefix) error
}

func (c *controller) reconcile(svc service) error {
	o := assign.Object{Owner: svc.uid, Version: svc.version, Blocks: svc.addrs, ShareKey: svc.shareKey}
	addrs := map[cidr.Family]netip.Prefix{}
	for _, p := range o.Blocks {
		addrs[cidr.FamilyOf(p.Addr())] = p
	}

	// Ask only for what will be written, or it would stay pending.
	var wants []assign.Want
	for _, f := range svc.families {
		if p, ok := svc.requested.Get(f); ok {
			exact, _ := cidr.NewDualStack(p) // p is valid
			wants = append(wants, assign.Want{CIDRs: exact})
		} else if !addrs[f].IsValid() {
			wants = append(wants, assign.Want{Request: ipam.Request{Families: []cidr.Family{f}}})
		}
	}
	granted, refused := c.tracker.Propose(o, wants...)
	if errors.Is(refused, assign.ErrStale) || errors.Is(refused, assign.ErrNotSynced) {
		return refused
	}
	for _, g := range granted { // a Want that was refused has no CIDRs
		for _, p := range g.CIDRs.Prefixes() {
			addrs[cidr.FamilyOf(p.Addr())] = p
		}
	}

	// What is left out of the write is given up.
	var next []netip.Prefix
	for _, f := range svc.families {
		if addrs[f].IsValid() {
			next = append(next, addrs[f])
		}
	}
	pending := slices.ContainsFunc(c.tracker.Blocks(o.Owner), func(b assign.Block) bool { return b.Pending })
	if !pending && slices.Equal(next, o.Blocks) {
		return refused
	}
	if !c.leading() {
		return errors.New("not the leader")
	}
	return errors.Join(refused, c.write(svc, next))
}

// The address would be pending at every version, and so cause one write after another.
func TestTheControllerIgnoresARequestedAddressOfAnotherFamily(t *testing.T) {
	f, writes := newFixture(t, 0, pool("a", "10.0.0.0/16", "fd00::/48")), 0
	svc := service{uid: "web", families: []cidr.Family{cidr.IPv4}, requested: cidr.MustParseDualStack("10.0.7.0/24,fd00::/64")}
	c := controller{f.Tracker, func() bool { return true }, func(_ service, addrs []netip.Prefix) error {
		svc.addrs, svc.version, writes = addrs, svc.version+1, writes+1
		return nil
	}}
	for range 3 {
		require.NoError(t, c.reconcile(svc))
	}
	require.Equal(t, 1, writes)
	f.requireAll("web 10.0.7.0/24")
}

// This runs the reconcile function of the package comment.
func Example_controller() {
	tracker, _ := assign.New(ipam.Config{Pools: []ipam.Pool{{
		Name:     "public",
		Ranges:   []cidr.Range{cidr.MustParseRange("192.0.2.10-192.0.2.20"), cidr.MustParseRange("2001:db8::10/124")},
		IPv4Bits: 32, IPv6Bits: 128,
	}}}, assign.Options{})
	_, _ = tracker.Sync(func() ([]assign.Object, error) { return nil, nil })

	web := service{uid: "web", families: []cidr.Family{cidr.IPv4}}
	c := controller{tracker, func() bool { return true }, func(_ service, addrs []netip.Prefix) error {
		web.addrs, web.version = addrs, web.version+1
		return nil
	}}
	fmt.Println(c.reconcile(web), web.addrs)

	web.families, web.version = []cidr.Family{cidr.IPv4, cidr.IPv6}, web.version+1
	fmt.Println(c.reconcile(web), web.addrs)

	web.requested, web.version = cidr.MustParseDualStack("192.0.2.15/32"), web.version+1
	fmt.Println(c.reconcile(web), web.addrs)
	// Output:
	// <nil> [192.0.2.10/32]
	// <nil> [192.0.2.10/32 2001:db8::10/128]
	// <nil> [192.0.2.15/32 2001:db8::10/128]
}
