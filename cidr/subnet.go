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

// Supernet returns the smallest prefix that covers all the ranges. It fails
// with [ErrInvalid] unless there is at least one, and all are valid and of one
// family.
func Supernet(ranges ...Range) (netip.Prefix, error) {
	if _, err := soleFamily(ranges); err != nil {
		return netip.Prefix{}, err
	}
	merged := Merge(ranges...)
	first, last := merged[0].span(), merged[len(merged)-1].span()
	return ipnum.NewSpan(first.Family(), first.From(), last.To()).Hull().Prefix(), nil
}

func validBlock(p netip.Prefix) (ipnum.Block, error) {
	b := ipnum.BlockOf(p)
	if !b.IsValid() {
		return b, invalidf("the prefix is not valid; give one such as 192.0.2.0/24")
	}
	return b, nil
}

func firstSubnet(p netip.Prefix, bits int) (whole, first ipnum.Block, err error) {
	if whole, err = validBlock(p); err != nil {
		return whole, first, err
	}
	width := int(whole.Family.Width())
	if bits < whole.Bits() || bits > width {
		return whole, first, invalidf("a /%d is not a subnet of %v; give a length from %d to %d",
			bits, whole.Prefix(), whole.Bits(), width)
	}
	return whole, ipnum.Block{Base: whole.Base, Order: uint8(width - bits), Family: whole.Family}, nil
}

// soleFamily returns the one family of ranges, which must all be valid.
func soleFamily(ranges []Range) (Family, error) {
	if len(ranges) == 0 {
		return 0, invalidf("there are no ranges; give at least one")
	}
	for i, r := range ranges {
		if !r.IsValid() {
			return 0, invalidf("range %d of %d is not valid; leave it out", i+1, len(ranges))
		}
		if r.Family() != ranges[0].Family() {
			return 0, invalidf("%v and %v are of different families; pass one family at a time", ranges[0], r)
		}
	}
	return ranges[0].Family(), nil
}
