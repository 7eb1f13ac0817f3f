package proxymode

import (
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
)

// isCIDR reports whether kube-proxy accepts s as a CIDR. It allows host bits and
// leading zeros, but no white space.
func isCIDR(s string) bool {
	_, err := cidr.ParsePrefixLenient(s)
	return err == nil && s == strings.TrimSpace(s)
}

// checkCIDREntry checks one entry of a list of CIDRs, and returns the entries
// to put in its place: the exact CIDRs, if it is another way to write addresses.
func (k *checker) checkCIDREntry(field, entry string) []string {
	if isCIDR(entry) {
		return []string{entry}
	}
	cause := describe(field+" entry", entry) + " is not a CIDR"
	if strings.TrimSpace(entry) == "" {
		k.invalid(field, cause, "remove the empty entry")
		return nil
	}
	ranges, err := cidr.ParseRanges(entry)
	if err != nil || len(ranges) == 0 {
		k.invalid(field, cause, "write it as a CIDR, such as 192.0.2.0/24, or remove it")
		return []string{entry}
	}
	exact := cidrsOf(ranges)
	k.invalid(field, cause, "replace it with "+strings.Join(exact, ", "))
	return exact
}

func cidrsOf(ranges []cidr.Range) []string {
	var cidrs []string
	for _, r := range ranges {
		for _, p := range r.Prefixes() {
			cidrs = append(cidrs, p.String())
		}
	}
	return cidrs
}

// rangesOf returns the ranges of those entries that are CIDRs.
func rangesOf(entries []string) []cidr.Range {
	var ranges []cidr.Range
	for _, s := range entries {
		if p, err := cidr.ParsePrefixLenient(s); err == nil {
			ranges = append(ranges, cidr.RangeOfPrefix(p))
		}
	}
	return ranges
}

func ofFamily(f cidr.Family, ranges []cidr.Range) []cidr.Range {
	return slices.DeleteFunc(slices.Clone(ranges), func(r cidr.Range) bool { return r.Family() != f })
}

func hasFamily(f cidr.Family, ranges []cidr.Range) bool {
	return slices.ContainsFunc(ranges, func(r cidr.Range) bool { return r.Family() == f })
}
