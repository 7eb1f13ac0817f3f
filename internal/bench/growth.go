package main

import (
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"

	"example.com/cidrplan/cidr"
)

// growthSize is the smaller of the two sizes at which each job is timed.
const growthSize = 2_000

// A growthJob prepares, untimed, some work of size n. The work should take about
// ten times as long at ten times the size; quadratic work takes a hundred times.
type growthJob struct {
	name    string
	prepare func(n int) (work func())
}

// growthSuite times every exported function of cidr and ipam at two sizes.
func growthSuite(yield func(row) bool) {
	for _, r := range slices.Concat(
		growthTable("cidr", cidrJobs()),
		growthTable("ipam, n holders", holderJobs()),
		growthTable("ipam, n owners of one block", sharerJobs()),
		growthTable("ipam, mixed sizes", fitJobs()),
		growthTable("ipam, large configs", configJobs()),
	) {
		if !yield(r) {
			return
		}
	}
}

func growthTable(title string, jobs []growthJob) (rows []row) {
	for _, job := range jobs {
		rows = append(rows, row{"Growth of " + title + ", ms in all", job.name, func() (contenders []contender) {
			for _, n := range []int{growthSize, 10 * growthSize} {
				contenders = append(contenders, contender{name: "n = " + thousands(n), sample: func() float64 {
					work := job.prepare(n)
					runtime.GC()
					return nsPerOp(1, work) / 1e6
				}})
			}
			return contenders
		}})
	}
	return rows
}

// nthBlock returns block i of this length in 64.0.0.0/2, or in fd00::/8 if the
// length is over 32.
func nthBlock(bits, i int) netip.Prefix {
	space := netip.MustParsePrefix("64.0.0.0/2")
	if bits > 32 {
		space = netip.MustParsePrefix("fd00::/8")
	}
	return must(cidr.Subnet(space, bits, uint64(i)))
}

func nthRange(bits, i int) cidr.Range { return cidr.RangeOfPrefix(nthBlock(bits, i)) }

// spacedRanges returns every second /24, n in all, shuffled.
func spacedRanges(n int) []cidr.Range {
	ranges := make([]cidr.Range, n)
	for i, at := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		ranges[i] = nthRange(24, 2*at)
	}
	return ranges
}

// wideRange covers every IPv4 block that nthBlock returns.
func wideRange() []cidr.Range { return []cidr.Range{nthRange(2, 0)} }

// mustFail panics unless a call that should be refused was.
func mustFail[T any](_ T, err error) {
	if err == nil {
		panic("a call that should have been refused succeeded")
	}
}
