package cidr_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"example.com/cidrplan/cidr"
)

func BenchmarkParse(b *testing.B) {
	b.Run("Prefix", benchmarkParser(cidr.ParsePrefix, "10.244.17.0/24"))
	b.Run("PrefixLenient", benchmarkParser(cidr.ParsePrefixLenient, "10.244.017.5/24"))
	b.Run("Range", benchmarkParser(cidr.ParseRange, "192.0.2.10-192.0.2.200"))
	b.Run("DualStack", benchmarkParser(func(s string) (cidr.DualStack, error) {
		return cidr.ParseDualStack(s)
	}, "10.244.17.0/24,fd00:10:244:11::/64"))
}

func benchmarkParser[T any](parse func(string) (T, error), text string) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := parse(text); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkSubnet(b *testing.B) {
	space := netip.MustParsePrefix("fd00::/32")
	for i := uint64(0); b.Loop(); i++ {
		if _, err := cidr.Subnet(space, 64, i%(1<<32)); err != nil {
			b.Fatal(err)
		}
	}
}

// atEachSize runs a benchmark on every second /24 of part of 10.0.0.0/8, shuffled.
func atEachSize(b *testing.B, run func(b *testing.B, ranges []cidr.Range)) {
	for _, n := range []int{1_000, 10_000} {
		b.Run(fmt.Sprintf("ranges=%d", n), func(b *testing.B) {
			ranges := make([]cidr.Range, n)
			for i, at := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
				ranges[i] = cidr.MustParseRange(fmt.Sprintf("10.%d.%d.0/24", at/128, at%128*2))
			}
			run(b, ranges)
		})
	}
}

func BenchmarkMerge(b *testing.B) {
	atEachSize(b, func(b *testing.B, ranges []cidr.Range) {
		for b.Loop() {
			cidr.Merge(ranges...)
		}
	})
}

// As many blocks are placed as there are ranges to avoid.
func BenchmarkFit(b *testing.B) {
	atEachSize(b, func(b *testing.B, avoid []cidr.Range) {
		within, bits := []cidr.Range{cidr.MustParseRange("10.0.0.0/8")}, slices.Repeat([]int{23, 25}, len(avoid)/2)
		for b.Loop() {
			if _, err := cidr.Fit(within, avoid, bits...); err != nil {
				b.Fatal(err)
			}
		}
	})
}
