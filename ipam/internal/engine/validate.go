package engine

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// bitsFields names the length field of each family.
var bitsFields = [2]string{"ipv4Bits", "ipv6Bits"}

func validateBits(ipv4Bits, ipv6Bits int) *Error {
	if uint(ipv4Bits) > 32 {
		return errBits(cidr.IPv4, ipv4Bits)
	}
	if uint(ipv6Bits) > 128 {
		return errBits(cidr.IPv6, ipv6Bits)
	}
	return nil
}

func errBits(f cidr.Family, bits int) *Error {
	return Invalidf(bitsFields[ipnum.Family(f).Index()],
		"%v has no /%d; give a length from 1 to %d, or 0 for the default", f, bits, f.BitLen()).inFamily(f)
}

func validateRanges(field string, ranges []cidr.Range) *Error {
	if i := slices.Index(ranges, cidr.Range{}); i >= 0 {
		return Invalidf(field, "range %d of %d is the zero Range; give a valid one, or leave it out", i+1, len(ranges))
	}
	return nil
}

// validatePool checks the fields of p that need no arithmetic.
func validatePool(p *Pool[Order]) *Error {
	if len(p.Ranges) == 0 {
		return Invalidf("ranges", "is empty; give the pool at least one range")
	}
	if err := validateRanges("ranges", p.Ranges); err != nil {
		return err
	}
	if err := validateRanges("exclude", p.Exclude); err != nil {
		return err
	}
	if p.Order >= orderCount {
		return Invalidf("order", "%d is unknown; use one of nextFit, lowest, highest, bestFit, spread", p.Order)
	}
	return validateBits(p.IPv4Bits, p.IPv6Bits)
}

// ErrorNoOwner reports an empty owner.
func ErrorNoOwner() *Error {
	return Invalidf("owner", "is empty; give a key that is stable and never reused, such as a UID")
}
