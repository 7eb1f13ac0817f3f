package overlap_test

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/overlap"
)

const lastIPv6 = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"

func TestSearch(t *testing.T) {
	for _, tc := range []struct {
		name, entries, query string
		want                 []int
	}{
		{"equal ranges", "10.0.0.0/24 10.0.0.0/24 10.0.0.0/24", "10.0.0.7", []int{0, 1, 2}},
		{"touching", "10.0.0.0/24 10.0.2.0/24", "10.0.1.0/24", nil},
		{"one address shared", "10.0.0.0/24 10.0.2.0/24", "10.0.0.255-10.0.2.0", []int{0, 1}},
		{"a gap of one address", "10.0.0.1 10.0.0.2 10.0.0.3 10.0.0.5 10.0.0.6", "10.0.0.4", nil},
		{"nested", "10.0.0.0/24 10.0.0.0/8 10.0.1.0/24 10.0.0.0/16", "10.0.1.1", []int{1, 3, 2}},
		{"whole spaces", "::/0 0.0.0.0/0", "255.255.255.255", []int{1}},
		{"whole space asked", lastIPv6 + " :: 0.0.0.0/0", "::/0", []int{1, 0}},
		{"same number, other family", "::a00:0/120", "10.0.0.0/24", nil},
		{"above all IPv4", "10.0.0.0/8", "255.255.255.255", nil},
		{"above all subnets", "fd00::/64", lastIPv6, nil},
		{"above all addresses", "fd00::1", lastIPv6, nil},
		{"last bits", "fd00::1 fd00::2 fd00::3 fd00:0:0:1::2", "fd00::2", []int{1}},
		{"across the words", "fd00::/64 fd00:0:0:1::/64", "fd00::ffff:ffff:ffff:ffff-fd00:0:0:1::", []int{0, 1}},
		{"lower half of a /64", "fd00::/65", "fd00::8000:0:0:0", nil},
		{"upper half of a /64", "fd00::8000:0:0:0/65", "fd00::", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			entries, query := parseEntries(t, tc.entries), cidr.MustParseRange(tc.query)
			onBoth(t, entries, func(t *testing.T, q querier) {
				var got []int
				for e := range q.Search(query) {
					got = append(got, e.Value)
				}
				assert.Equal(t, tc.want, got)
				modelOf(entries).checkQuery(t, q, query)
				modelOf(entries).checkListings(t, q)
			})
		})
	}
}

func TestNetipValuesAreUnmappedAndMasked(t *testing.T) {
	onBoth(t, parseEntries(t, "192.0.2.0/28 fe80::/64"), func(t *testing.T, q querier) {
		for prefix, want := range map[string]bool{
			"192.0.2.200/24":         true,
			"192.0.2.200/25":         false,
			"fe80:0:0:1::1/63":       true,
			"::ffff:192.0.2.200/120": true,
			"::ffff:192.0.2.200/121": false,
			"::ffff:192.0.2.200/24":  true,
			"::ffff:192.0.2.200/25":  false,
			"::ffff:192.0.2.0/95":    false, // of neither family
		} {
			assert.Equal(t, want, q.OverlapsPrefix(netip.MustParsePrefix(prefix)), prefix)
		}
		assert.True(t, q.Contains(netip.MustParseAddr("::ffff:192.0.2.1")))
		assert.True(t, q.Contains(netip.MustParseAddr("fe80::1%eth0")))
	})
}

func TestInvalidQueriesOverlapNothing(t *testing.T) {
	onBoth(t, parseEntries(t, "0.0.0.0/0 ::/0"), func(t *testing.T, q querier) {
		assert.False(t, q.Contains(netip.Addr{}))
		assert.False(t, q.Overlaps(cidr.Range{}))
		assert.False(t, q.OverlapsPrefix(netip.Prefix{}))
		assert.False(t, q.OverlapsPrefix(netip.PrefixFrom(netip.IPv4Unspecified(), 33)))
		assert.Empty(t, slices.Collect(q.Search(cidr.Range{})))
	})
}

func TestEmpty(t *testing.T) {
	for name, q := range map[string]querier{
		"nil Index":  (*overlap.Index[int])(nil),
		"zero Index": new(overlap.Index[int]),
		"no entries": indexOf(t, nil),
		"nil Tree":   (*overlap.Tree[int])(nil),
		"zero Tree":  new(overlap.Tree[int]),
	} {
		t.Run(name, func(t *testing.T) {
			model{}.checkListings(t, q)
			for _, e := range parseEntries(t, "0.0.0.0/0 ::/0") {
				model{}.checkQuery(t, q, e.Range)
				if tree, ok := q.(*overlap.Tree[int]); ok {
					assert.Zero(t, tree.DeleteFunc(e.Range, nil))
				}
			}
		})
	}
}

// An iterator that went on after a break would make the loop in take panic.
func TestBreakingOutAtEveryPoint(t *testing.T) {
	const shared = "10.0.0.0/8 10.0.0.0/8 10.1.0.0/16 10.2.0.0/16 fd00::/8 fd00::/8 fd00::/64 "
	for _, list := range []string{shared, shared + "fd00::1"} {
		entries := parseEntries(t, list)
		m := modelOf(entries)
		onBoth(t, entries, func(t *testing.T, q querier) {
			all, conflicts := q.All(), q.Conflicts() // each is used many times
			for n := 1; n <= len(m); n++ {
				assert.Equal(t, []entry(m[:n]), take(all, n))
			}
			for n := range len(m.conflicts(-1)) {
				assert.Equal(t, m.conflicts(n+1), take(conflicts, n+1))
			}
			for _, e := range m {
				want, search := m.search(e.Range), q.Search(e.Range)
				for n := 1; n <= len(want); n++ {
					assert.Equal(t, want[:n], take(search, n))
				}
			}
		})
	}
}

// blocks returns n consecutive blocks of the pool.
func blocks(t require.TestingT, pool string, bits, n int) []cidr.Range {
	subnets, err := cidr.Subnets(netip.MustParsePrefix(pool), bits)
	require.NoError(t, err)
	var ranges []cidr.Range
	for _, p := range take(subnets, n) {
		ranges = append(ranges, cidr.RangeOfPrefix(p))
	}
	return ranges
}

// Every block must be found past all those before it, which the cover hides from
// a running maximum. The sizes end on and around the edges of groups and nodes.
func TestSearchBehindOneHugeRange(t *testing.T) {
	for _, n := range []int{6, 7, 8, 62, 63, 64, 510, 511, 512, 5000} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			entries := entriesOf(append(blocks(t, "10.0.0.0/8", 24, n), cidr.MustParseRange("0.0.0.0/0"))...)
			onBoth(t, entries, func(t *testing.T, q querier) {
				for _, e := range entries[:n] {
					requireSame(t, []entry{entries[n], e}, slices.Collect(q.Search(e.Range)))
				}
				requireSame(t, entries[n:], slices.Collect(q.Search(cidr.MustParseRange("11.0.0.0/8"))))
				assert.Len(t, slices.Collect(q.Conflicts()), n)
			})
		})
	}
}

func TestQueriesAllocateNothing(t *testing.T) {
	for name, entries := range map[string][]entry{
		"IPv4":        parseEntries(t, "10.0.0.0/8 10.1.0.0/16"),
		"/64s":        parseEntries(t, "fd00::/8 fd00::/64"),
		"IPv6":        parseEntries(t, "fd00::/8 fd00::1"),
		"IPv4 blocks": entriesOf(append(blocks(t, "10.0.0.0/8", 24, 200), cidr.MustParseRange("10.0.0.0/8"))...),
		"IPv6 blocks": entriesOf(blocks(t, "fd00::/48", 64, 200)...),
	} {
		entries = append(entries, entries...)
		r, m := entries[0].Range, modelOf(entries)
		p, _ := r.Prefix()
		index, tree := indexOf(t, entries), treeOf(t, entries)
		// Not through querier: behind an interface, a loop's body escapes.
		var found int
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			found = 0
			for range index.Search(r) {
				found++
			}
			for range tree.Search(r) {
				found++
			}
			for range index.All() {
				found++
			}
			for range tree.All() {
				found++
			}
			for range index.Conflicts() {
				found++
			}
			for range tree.Conflicts() {
				found++
			}
			for _, q := range []querier{index, tree} {
				if q.Contains(r.From()) && q.Overlaps(r) && q.OverlapsPrefix(p) {
					found++
				}
			}
		}), name)
		assert.Equal(t, 2*(len(m.search(r))+len(m)+len(m.conflicts(-1))+1), found, name)
	}
}

func TestConcurrentReaders(t *testing.T) {
	entries := entriesOf(append(blocks(t, "fd00::/48", 64, 200), blocks(t, "fd00::/48", 60, 8)...)...)
	m := modelOf(entries)
	onBoth(t, entries, func(t *testing.T, q querier) {
		var readers sync.WaitGroup
		for _, e := range entries[200:] {
			readers.Add(1)
			go func() {
				defer readers.Done()
				assert.Equal(t, m.search(e.Range), slices.Collect(q.Search(e.Range)))
				assert.Equal(t, m.conflicts(-1), slices.Collect(q.Conflicts()))
			}()
		}
		readers.Wait()
	})
}
