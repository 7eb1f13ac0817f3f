package main

import (
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
)

func cidrJobs() []growthJob {
	onRanges := func(name string, work func(ranges []cidr.Range)) growthJob {
		return growthJob{name, func(n int) func() {
			ranges := spacedRanges(n)
			return func() { work(ranges) }
		}}
	}
	return []growthJob{
		onRanges("Merge and Supernet of n ranges", func(ranges []cidr.Range) { must(cidr.Supernet(cidr.Merge(ranges...)...)) }),
		onRanges("Subtract n ranges from one", func(ranges []cidr.Range) { cidr.Subtract(wideRange(), ranges) }),
		onRanges("Subtract n ranges from n", func(ranges []cidr.Range) { cidr.Subtract(ranges, ranges) }),
		onRanges("Fit n blocks around n ranges", func(ranges []cidr.Range) {
			must(cidr.Fit(wideRange(), ranges, slices.Repeat([]int{23, 25, 26}, len(ranges)/3)...))
		}),
		onRanges("Fit n blocks in n ranges, one too many", func(ranges []cidr.Range) {
			mustFail(cidr.Fit(ranges, nil, slices.Repeat([]int{24}, len(ranges)+1)...))
		}),
		{"Sequence of n subnets", func(n int) func() {
			lengths := slices.Repeat([]int{24, 26, 25}, n/3)
			return func() { must(cidr.Sequence(nthBlock(2, 0), lengths...)) }
		}},
		{"Subnets, n of them", func(n int) func() {
			return func() {
				last := nthBlock(64, n)
				for p := range must(cidr.Subnets(nthBlock(33, 0), 64)) {
					if p == last {
						break
					}
				}
			}
		}},
		{"ParseRanges of n ranges", func(n int) func() {
			text := strings.Repeat("10.0.0.0/24, 10.0.1.5 - 10.0.1.9 ", n/2)
			return func() { must(cidr.ParseRanges(text)) }
		}},
		{"every parser on bad text of 100n bytes", func(n int) func() {
			return func() {
				for _, filler := range []string{"0", "1.", "-", "- ", "..", "/", ":", "%"} {
					parseBadText(strings.Repeat(filler, 100*n/len(filler)))
				}
			}
		}},
		onRanges("every function of one value, on n values", func(ranges []cidr.Range) {
			for _, r := range ranges {
				useRange(r, ranges[0])
				useDualStack(r)
			}
		}),
	}
}

func parseBadText(text string) {
	mustFail(cidr.ParsePrefix(text))
	mustFail(cidr.ParsePrefixLenient(text))
	mustFail(cidr.ParseRange(text))
	mustFail(cidr.ParseRangeLenient(text))
	mustFail(cidr.ParseRanges(text))
	mustFail(cidr.ParseRangesLenient(text))
	mustFail(cidr.ParseDualStack(text))
	mustFail(cidr.ParseDualStackLenient(text))
}

func useRange(r, other cidr.Range) {
	p, _ := r.Prefix()
	_, _ = r.Intersect(other)
	_, _, _, _ = r.Compare(other), r.Covers(other), r.Overlaps(other), r.Contains(other.From())
	_, _, _, _ = r.Size(), r.Prefixes(), cidr.RangeFrom(r.From(), r.To()), cidr.MustParseRange(r.String())
	check(r.UnmarshalText(must(r.MarshalText())))
	family := cidr.FamilyOf(must(cidr.Host(must(cidr.Subnet(p, 26, 1)), -1)))
	check(family.UnmarshalText(must(family.MarshalText())))
}

func useDualStack(r cidr.Range) {
	d := must(cidr.DualStackOfAddrs(r.From()))
	_, _ = d.Get(r.Family())
	_, _, _, _ = d.Primary(), d.Ranges(), cidr.MustParseDualStack(d.Strings()...), must(cidr.NewDualStack(d.Prefixes()...))
	check(d.UnmarshalText(must(d.MarshalText())))
}
