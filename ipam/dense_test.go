package ipam_test

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// The state machine's pools are small and mostly empty. This test keeps a pool
// of three levels nearly full, among holders of many sizes, where NextFit takes
// its fast paths. Its model counts the holders of each half block.
func TestNextFitInALargeNearlyFullPool(t *testing.T) {
	const halves, halfBits = 1 << 14, 25
	space := netip.MustParsePrefix("10.0.0.0/11")
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		a, err := ipam.New(pools(ipam.Pool{Name: "p", Ranges: []cidr.Range{cidr.RangeOfPrefix(space)}}))
		require.NoError(t, err)

		type run struct {
			owner       string
			first, size int
		}
		var held, odd []run
		counts, next, serial := make([]int, halves), 0, 0
		mark := func(r run, by int) {
			for i := range r.size {
				counts[r.first+i] += by
			}
		}
		block := func(first, log int) cidr.DualStack {
			p, _ := cidr.Subnet(space, halfBits-log, uint64(first>>log))
			d, _ := cidr.NewDualStack(p)
			return d
		}
		occupy := func() {
			serial++
			log := []int{0, 0, 1, 3, 6, 7, 7, 9, 12}[random.IntN(9)]
			r := run{strconv.Itoa(serial), random.IntN(halves) >> log << log, 1 << log}
			_, err := a.Occupy(r.owner, block(r.first, log))
			require.NoError(t, err)
			mark(r, 1)
			odd = append(odd, r)
		}
		allocate := func() bool {
			serial++
			got, _ := a.Allocate(ipam.Request{Owner: strconv.Itoa(serial)})
			var want cidr.DualStack
			for i := 0; i < halves && want.IsZero(); i += 2 {
				if at := (next + i) % halves; counts[at]+counts[at+1] == 0 {
					want, next, held = block(at, 1), at+2, append(held, run{got.Owner, at, 2})
					mark(held[len(held)-1], 1)
				}
			}
			if got.CIDRs != want { // require.Equal would take most of the time
				require.Equal(t, want.String(), got.CIDRs.String())
			}
			return !want.IsZero()
		}
		release := func(from *[]run) {
			if len(*from) > 0 {
				i := random.IntN(len(*from))
				a.Release((*from)[i].owner)
				mark((*from)[i], -1)
				*from = slices.Delete(*from, i, i+1)
			}
		}

		for range rapid.IntRange(0, 12).Draw(t, "odd holders") {
			occupy()
		}
		for room := true; room; {
			room = allocate()
		}
		for range 400 {
			switch n := random.IntN(100); {
			case n < 2:
				occupy()
			case n < 4:
				release(&odd)
			case n < 54:
				release(&held)
			default:
				allocate()
			}
		}
	})
}
