package assign_test

import (
	"net/netip"
	"slices"

	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// dice makes choices that rapid can replay and shrink.
type dice struct{ t *rapid.T }

var anyUint64 = rapid.Uint64()

// below returns a number from 0 to n-1. It scrambles the draw, since rapid favors
// small numbers, and rare interleavings need the others too.
func (d dice) below(n int) int {
	return int(anyUint64.Draw(d.t, "") * 0x9e3779b97f4a7c15 >> 33 % uint64(n))
}

func (d dice) oneIn(n int) bool { return d.below(n) == n-1 }

func pick[T any](d dice, items ...T) T { return items[d.below(len(items))] }

// prefix returns one of 1, 2 or 4 addresses, among so few that many collide.
func (d dice) prefix() netip.Prefix {
	last := byte(d.below(20))
	addr := pick(d, netip.AddrFrom4([4]byte{10, 0, 0, last}), netip.AddrFrom16([16]byte{0: 0xfd, 15: last}))
	return netip.PrefixFrom(addr, addr.BitLen()-pick(d, 0, 0, 0, 0, 1, 2)).Masked()
}

// config returns small pools that overlap.
func (d dice) config(orders ...ipam.Order) (cfg ipam.Config) {
	for _, p := range []ipam.Pool{
		pool("a", "10.0.0.0/29", "fd00::/125"),
		pool("b", "fd00::4-fd00::f", "10.0.0.4-10.0.0.15"),
		pool("c", "10.0.0.12/30", "10.0.0.16/31"),
	} {
		p.IPv4Bits, p.IPv6Bits, p.Order = pick(d, 32, 32, 32, 31), 128, pick(d, orders...)
		p.Draining, p.Manual, p.SkipEnds = d.oneIn(8), d.oneIn(8), d.oneIn(6)
		if d.oneIn(4) {
			p.Exclude = []cidr.Range{cidr.RangeOfPrefix(d.prefix())}
		}
		if !d.oneIn(8) {
			cfg.Pools = append(cfg.Pools, p)
		}
	}
	if d.oneIn(4) {
		slices.Reverse(cfg.Pools) // a first pool of one family has a short path
	}
	if d.oneIn(3) {
		cfg.Reserved = []cidr.Range{cidr.RangeOfPrefix(d.prefix())}
	}
	return cfg
}

// want returns a Want of any kind, now and then an invalid one.
func (d dice) want() (w assign.Want) {
	if d.oneIn(3) {
		w.CIDRs, _ = cidr.NewDualStack(d.prefix())
		if both, err := cidr.NewDualStack(w.CIDRs.Primary(), d.prefix()); err == nil && d.oneIn(2) {
			w.CIDRs = both
		}
	}
	if d.oneIn(3) {
		w.Pools = pick(d, []string{"a"}, []string{"b", "a"}, []string{"c", "missing", "b"}, []string{"b"}, []string{})
	}
	if d.oneIn(3) {
		w.Families = pick(d, []cidr.Family{4}, []cidr.Family{6}, []cidr.Family{4, 6}, []cidr.Family{6, 4})
	}
	if d.oneIn(6) {
		w.IPv4Bits = pick(d, 30, 31, 32, 33)
	}
	if d.oneIn(6) {
		w.Within = pick(d, ranges("10.0.0.2-10.0.0.9", "::/0"), ranges("fd00::/126", "0.0.0.0/0"), ranges("10.0.0.0/29"), []cidr.Range{})
	}
	return w
}
