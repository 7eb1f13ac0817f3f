package proxymode

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
)

// isCIDR reports whether kube-proxy takes s as a CIDR. It allows host bits and
// leading zeros, but no white space.
func isCIDR(s string) bool {
	_, err := cidr.ParsePrefixLenient(s)
	return err == nil && s == strings.TrimSpace(s)
}

// checkCIDREntry judges one entry of a list of CIDRs, and returns the entries
// to put in its place: the exact CIDRs, if it is another way to write addresses.
func (e *exam) checkCIDREntry(field, entry string) []string {
	if isCIDR(entry) {
		return []string{entry}
	}
	cause := fmt.Sprintf("%s entry %q is not a CIDR", field, entry)
	if strings.TrimSpace(entry) == "" {
		e.refuse(field, cause, "remove the empty entry")
		return nil
	}
	ranges, err := cidr.ParseRanges(entry)
	if err != nil || len(ranges) == 0 {
		e.refuse(field, cause, "write it as a CIDR, such as 192.0.2.0/24, or remove it")
		return []string{entry}
	}
	exact := cidrsOf(ranges)
	e.refuse(field, cause, "replace it with "+strings.Join(exact, ", "))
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

// someOf lists the first few items, so that a message stays short in a cluster
// of any size.
func someOf[T fmt.Stringer](items []T) string {
	const most = 4
	var names []string
	for _, item := range items[:min(most, len(items))] {
		names = append(names, item.String())
	}
	list := strings.Join(names, ", ")
	if len(items) > most {
		list += fmt.Sprintf(" and %d more", len(items)-most)
	}
	return list
}
