package cidr

import (
	"iter"
	"net/netip"

	"example.com/cidrplan/internal/ipnum"
)

// Host returns address n of p: 0 is the first, and -1 the last. It fails with
// [ErrNoRoom] if p has no such address, and with [ErrInvalid] if p is invalid.
func Host(p netip.Prefix, n int64) (netip.Addr, error) {
	b, err := validBlock(p)
	if err != nil {
		return netip.Addr{}, err
	}
	offset := ipnum.From64(uint64(n))
	addr := b.Base.Add(offset)
	if n < 0 {
		offset = ipnum.From64(^uint64(n))
		addr = b.Last().Sub(offset)
	}
	if offset.Len() > uint(b.Order) {
		last := ipnum.Ones(uint(b.Order)).Lo
		return netip.Addr{}, noRoomf("%v has no address %d; count from 0 to %d, or back from -1 to -%d",
			b.Prefix(), n, last, last+1)
	}
	return b.Family.Addr(addr), nil
}

// Subnet returns subnet n of p, counted from 0, whose length is bits. It fails
// with [ErrNoRoom] if p has no such subnet, and with [ErrInvalid] if p is
// invalid or bits is not between its length and its family's.
func Subnet(p netip.Prefix, bits int, n uint64) (netip.Prefix, error) {
	whole, sub, err := firstSubnet(p, bits)
	if err != nil {
		return netip.Prefix{}, err
	}
	if indexBits := uint(whole.Order - sub.Order); ipnum.From64(n).Len() > indexBits {
		return netip.Prefix{}, noRoomf("%v has no /%d number %d; count from 0 to %d",
			whole.Prefix(), bits, n, ipnum.Ones(indexBits).Lo)
	}
	sub.Base = sub.Base.Or(ipnum.From64(n).Lsh(uint(sub.Order)))
	return sub.Prefix(), nil
}

// Subnets returns the subnets of p whose length is bits, in order. They are
// computed on demand, so there may be any number. It fails with [ErrInvalid]
// in the same cases as [Subnet].
func Subnets(p netip.Prefix, bits int) (iter.Seq[netip.Prefix], error) {
	whole, first, err := firstSubnet(p, bits)
	if err != nil {
		return nil, err
	}
	return func(yield func(netip.Prefix) bool) {
		for sub := first; yield(sub.Prefix()) && sub.Last() != whole.Last(); {
			sub.Base = sub.Last().Next()
		}
	}, nil
}

// SubnetIndex returns the n for which [Subnet] gives subnet. It fails with
// [ErrInvalid] if a prefix is invalid, if subnet does not lie in p, or if n does
// not fit in a uint64.
func SubnetIndex(p, subnet netip.Prefix) (uint64, error) {
	whole, err := validBlock(p)
	if err != nil {
		return 0, err
	}
	sub, err := validBlock(subnet)
	if err != nil {
		return 0, err
	}
	if sub.Family != whole.Family || !whole.Interval().Covers(sub.Interval()) {
		return 0, invalidf("%v is not a subnet of %v; give the outer prefix first", sub.Prefix(), whole.Prefix())
	}
	n := sub.Base.Sub(whole.Base).Rsh(uint(sub.Order))
	if n.Hi != 0 {
		return 0, invalidf("the index of %v in %v needs more than 64 bits; count from a longer prefix", sub.Prefix(), whole.Prefix())
	}
	return n.Lo, nil
}

// Sequence returns one subnet of p for each length in bits. Each is the first
// that follows the one before it, so appending a length moves nothing, and the
// gaps that alignment leaves stay unused; [Fit] fills those.
//
// The subnets are those of Terraform's cidrsubnets, which takes the bits to add
// to the length of p: its cidrsubnets("10.1.0.0/16", 4, 8) is Sequence(p, 20, 24).
//
// It fails with [ErrNoRoom] if they run past the end of p, and with [ErrInvalid]
// in the same cases as [Subnet].
func Sequence(p netip.Prefix, bits ...int) ([]netip.Prefix, error) {
	whole, err := validBlock(p)
	if err != nil {
		return nil, err
	}
	subnets := make([]netip.Prefix, len(bits))
	var sub ipnum.Block
	for i, length := range bits {
		order, err := subnetOrder(whole, length)
		if err != nil {
			return nil, err
		}
		base := whole.Base
		if i > 0 {
			used := sub.Last().Last(uint(order))
			if used == whole.Last() {
				return nil, noRoomf("%v has no /%d after %v, with %d of %d subnets placed; put the largest first, or ask for less",
					whole.Prefix(), length, sub.Prefix(), i, len(bits))
			}
			base = used.Next()
		}
		sub = ipnum.Block{Base: base, Order: order, Family: whole.Family}
		subnets[i] = sub.Prefix()
	}
	return subnets, nil
}

// BitsFor returns the length of the smallest prefix of family f that has at
// least that many addresses. Count those that the network keeps for itself: 252
// hosts on AWS need 257, which is a /23. It fails with [ErrNoRoom] if the family
// has fewer, and with [ErrInvalid] if f is not a family.
func BitsFor(f Family, addresses uint64) (int, error) {
	if f.BitLen() == 0 {
		return 0, invalidf("%v is not a family; use IPv4 or IPv6", f)
	}
	length := f.BitLen() - int(ipnum.From64(max(addresses, 1)-1).Len())
	if length < 0 {
		return 0, noRoomf("%v does not have %d addresses; ask for fewer, or use IPv6", f, addresses)
	}
	return length, nil
}

// Usable returns p without its first head and last tail addresses: 1 and 1 on
// a usual IPv4 network, and 4 and 1 on AWS. It returns the zero Range if nothing
// is left, if p is invalid or if a count is negative.
func Usable(p netip.Prefix, head, tail int) (r Range) {
	b := ipnum.BlockOf(p)
	first, last := ipnum.From64(uint64(head)), ipnum.From64(uint64(tail))
	if b.IsValid() && head >= 0 && tail >= 0 && first.Add(last).Len() <= uint(b.Order) {
		r.setBounds(ipnum.Interval{From: b.Base.Add(first), To: b.Last().Sub(last)}, b.Family)
	}
	return r
}

// Supernet returns the smallest prefix that covers all the ranges. It fails
// with [ErrInvalid] unless there is at least one, and all are valid and of one
// family.
func Supernet(ranges ...Range) (netip.Prefix, error) {
	if _, err := soleFamily(ranges); err != nil {
		return netip.Prefix{}, err
	}
	first, f := ranges[0].bounds()
	var differs ipnum.Uint128
	for i := range ranges {
		b, _ := ranges[i].bounds()
		differs = differs.Or(b.From.Xor(first.From)).Or(b.To.Xor(first.From))
	}
	order := differs.Len()
	return ipnum.Block{Base: first.From.Floor(order), Order: uint8(order), Family: f}.Prefix(), nil
}

func validBlock(p netip.Prefix) (ipnum.Block, error) {
	b := ipnum.BlockOf(p)
	if !b.IsValid() {
		return b, invalidf("the prefix %s", ipnum.WhyInvalid(p))
	}
	return b, nil
}

func firstSubnet(p netip.Prefix, bits int) (whole, first ipnum.Block, err error) {
	if whole, err = validBlock(p); err != nil {
		return whole, first, err
	}
	first = whole
	first.Order, err = subnetOrder(whole, bits)
	return whole, first, err
}

func subnetOrder(whole ipnum.Block, bits int) (uint8, error) {
	width := int(whole.Family.Width())
	if bits < whole.Bits() || bits > width {
		return 0, invalidf("a /%d is not a subnet of %v; give a length from %d to %d", bits, whole.Prefix(), whole.Bits(), width)
	}
	return uint8(width - bits), nil
}

// soleFamily returns the one family of ranges, which must all be valid.
func soleFamily(ranges []Range) (Family, error) {
	if len(ranges) == 0 {
		return 0, invalidf("there are no ranges; give at least one")
	}
	_, sole := ranges[0].bounds()
	for i := range ranges {
		switch _, f := ranges[i].bounds(); {
		case f == 0:
			return 0, invalidf("range %d of %d is not valid; leave it out", i+1, len(ranges))
		case f != sole:
			return 0, invalidf("%v and %v are of different families; pass one family at a time", ranges[0], ranges[i])
		}
	}
	return Family(sole), nil
}
