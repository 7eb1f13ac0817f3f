package assign_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/assigntest"
)

// ensurePools has room in "a", which a Want gets unless it names another, and in "b" and "six".
func ensurePools() []ipam.Pool {
	pools := []ipam.Pool{
		pool("a", "10.0.0.0/16", "fd00::/48"), pool("b", "10.1.0.0/16"), pool("six", "fd06::/48"),
		pool("old", "10.9.0.0/16", "fd09::/48"), pool("full", "10.8.0.0/24", "fd08::/64"),
	}
	for i := range pools[1:] {
		pools[1+i].Manual = true
	}
	pools[3].Draining = true
	return pools
}

func moving(w assign.Want) assign.Want {
	w.Move = true
	return w
}

func inPools(w assign.Want, pools ...string) assign.Want {
	w.Pools = pools
	return w
}

func sized(w assign.Want, ipv4Bits int) assign.Want {
	w.IPv4Bits = ipv4Bits
	return w
}

func inside(w assign.Want, texts ...string) assign.Want {
	w.Within = append([]cidr.Range{}, ranges(texts...)...)
	return w
}

func TestEnsure(t *testing.T) {
	type wants = []assign.Want
	v4, v6, dual := of(cidr.IPv4), of(cidr.IPv6), of(cidr.IPv4, cidr.IPv6)
	mismatched := exactly("10.0.5.0/24,fd00:0:0:5::/64")
	mismatched.Families = v4.Families
	for name, c := range map[string]struct {
		held    string
		wants   wants
		want    string // "" for no write
		refusal error
	}{
		"any":                     {"", wants{anyBlock}, "10.0.0.0/24 fd00::/64", nil},
		"in the order of Wants":   {"10.0.5.0/24", wants{v6, v4, exactly("10.0.0.0/24")}, "fd00::/64 10.0.5.0/24 10.0.0.0/24", nil},
		"in the order of a Want":  {"10.0.5.0/24", wants{of(cidr.IPv6, cidr.IPv4)}, "fd00::/64 10.0.5.0/24", nil},
		"order is no change":      {"10.0.5.0/24 fd00::/64", wants{v6, v4}, "", nil},
		"spelling is no change":   {"10.0.5.9/24 ::ffff:10.0.5.0/120", wants{v4}, "", nil},
		"no Wants":                {"10.0.5.0/24", nil, "none", nil},
		"fewer keeps the first":   {"10.0.7.0/24 10.0.5.0/24 10.0.6.0/24", wants{v4, v4}, "10.0.7.0/24 10.0.5.0/24", nil},
		"a family is dropped":     {"10.0.5.0/24 fd00::/64", wants{v6}, "fd00::/64", nil},
		"foreign is kept":         {"192.0.2.0/24", wants{v4}, "", nil},
		"draining is kept":        {"10.9.0.0/24", wants{from("b")}, "", nil},
		"another length":          {"10.0.5.0/24", wants{sized(v4, 26)}, "10.0.0.0/26", nil},
		"outside Within":          {"10.0.5.0/24", wants{inside(v4, "10.0.8.0/21")}, "10.0.8.0/24", nil},
		"another exact block":     {"10.0.5.0/24", wants{exactly("10.0.6.0/24")}, "10.0.6.0/24", nil},
		"half of an exact pair":   {"192.0.2.0/24", wants{exactly("192.0.2.0/24,fd00::/64")}, "192.0.2.0/24 fd00::/64", nil},
		"an exact Want has first": {"10.0.5.0/24", wants{v4, exactly("10.0.5.0/24")}, "10.0.0.0/24 10.0.5.0/24", nil},
		"the narrow Want has its": {"10.0.8.0/24 10.0.5.0/24", wants{v4, inside(v4, "10.0.8.0/21")}, "", nil},

		"one block becomes two":      {"10.0.5.0/24", wants{exactly("10.0.5.0/25"), exactly("10.0.5.128/25")}, "10.0.5.0/25 10.0.5.128/25", nil},
		"two blocks become one":      {"10.0.5.0/25 10.0.5.128/25", wants{exactly("10.0.5.0/24")}, "10.0.5.0/24", nil},
		"inside a kept block":        {"10.0.5.0/24", wants{v4, exactly("10.0.5.0/26")}, "", ipam.ErrConflict},
		"around a kept block":        {"10.0.5.0/24", wants{exactly("10.0.4.0/23,fd00::/64"), v4}, "", ipam.ErrConflict},
		"exact Wants that overlap":   {"", wants{exactly("10.0.5.0/24"), exactly("10.0.5.0/26")}, "10.0.5.0/24", ipam.ErrConflict},
		"the same exact Want twice":  {"", wants{exactly("10.0.5.0/24"), exactly("10.0.5.0/24")}, "10.0.5.0/24", ipam.ErrConflict},
		"around a refused Want's":    {"10.0.5.0/24", wants{moving(inPools(v4, "full")), exactly("10.0.4.0/23")}, "10.0.4.0/23", ipam.ErrExhausted},
		"a refused merge keeps both": {"10.0.101.0/25 10.0.101.128/25", wants{exactly("10.0.100.0/23")}, "", ipam.ErrConflict},
		"a refused move keeps all":   {"10.9.0.0/24 10.9.1.0/24 fd09::/64", wants{moving(inPools(v4, "full"))}, "10.9.0.0/24 10.9.1.0/24", ipam.ErrExhausted},
		"an invalid Want loses none": {"10.0.5.0/24 10.0.6.0/24", wants{sized(v4, 33)}, "", ipam.ErrInvalid},

		"any has one":              {"fd00::/64", wants{anyBlock}, "", nil},
		"any keeps one of each":    {"fd00::/64 10.0.5.0/24 10.0.6.0/24", wants{anyBlock}, "fd00::/64 10.0.5.0/24", nil},
		"a second any is a pair":   {"10.0.0.0/24 fd00::/64", wants{anyBlock, anyBlock}, "10.0.0.0/24 fd00::/64 10.0.1.0/24 fd00:0:0:1::/64", nil},
		"two pools make no pair":   {"10.1.0.0/24 fd06::/64", wants{from("b", "six"), from("b", "six")}, "", nil},
		"any leaves IPv6 to other": {"10.1.0.0/24 fd00::/64", wants{from("b"), v6}, "", nil},

		"move from draining":       {"10.9.0.0/24", wants{moving(v4)}, "10.0.0.0/24", nil},
		"move from foreign":        {"192.0.2.0/24 fd00::/64", wants{moving(dual)}, "10.0.0.0/24 fd00::/64", nil},
		"move to the named pool":   {"10.0.5.0/24", wants{moving(from("b"))}, "10.1.0.0/24", nil},
		"move half of any":         {"fd09::/64 10.0.5.0/24", wants{moving(anyBlock)}, "fd00::/64 10.0.5.0/24", nil},
		"move from an earlier":     {"10.0.100.0/24", wants{moving(v4)}, "10.0.0.0/24", nil},
		"no move from a later":     {"10.0.200.0/24", wants{moving(v4)}, "", nil},
		"no move without Move":     {"10.0.100.0/24", wants{v4}, "", nil},
		"no move of an exact Want": {"10.9.0.0/24", wants{moving(exactly("10.9.0.0/24"))}, "", nil},

		"refused":                       {"", wants{from("full")}, "", ipam.ErrExhausted},
		"refused, the rest is written":  {"", wants{from("full"), from("b")}, "10.1.0.0/24", ipam.ErrExhausted},
		"refused for its length":        {"", wants{from("full", "none"), sized(v4, 28)}, "10.0.0.0/28", ipam.ErrExhausted},
		"refused for its other family":  {"", wants{inPools(dual, "b"), inPools(v4, "b")}, "10.1.0.0/24", ipam.ErrNoPool},
		"a refused move stays":          {"10.9.0.0/24 fd09::/64", wants{moving(from("full"))}, "", ipam.ErrExhausted},
		"one move of two is refused":    {"192.0.2.0/24 10.9.0.0/24", wants{moving(inPools(v4, "old", "full")), moving(v4)}, "10.9.0.0/24 10.0.0.0/24", ipam.ErrExhausted},
		"a refused claim keeps the old": {"10.0.5.0/24 fd00::/64", wants{exactly("10.0.100.0/24")}, "10.0.5.0/24", ipam.ErrConflict},
		"a refused second family":       {"10.1.0.0/24", wants{inPools(dual, "b")}, "", ipam.ErrNoPool},
		"a refusal leaves something":    {"10.0.5.0/24", wants{inPools(v6, "full")}, "", ipam.ErrExhausted},
		"an empty Within":               {"10.0.5.0/24", wants{inside(v4)}, "", ipam.ErrNoPool},
		"no pool is selected":           {"", wants{inPools(v4, []string{}...)}, "", ipam.ErrNoPool},
		"no family is selected":         {"10.0.5.0/24", wants{of([]cidr.Family{}...)}, "", ipam.ErrNoPool},
		"a family twice":                {"10.0.5.0/24", wants{of(cidr.IPv4, cidr.IPv4)}, "", ipam.ErrInvalid},
		"Families against CIDRs":        {"10.0.5.0/24", wants{mismatched}, "", ipam.ErrInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			s := newHookedStore(holding("earlier", "10.0.100.0/24", "10.8.0.0/24", "fd08::/64"), holding("later", "10.0.200.0/24"),
				holding("it", strings.Fields(c.held)...))
			leader := lead(t, newTracker(ensurePools()...), s)
			before := s.get("it")
			after, err := leader.Ensure(t.Context(), before, c.wants...)
			require.ErrorIs(t, err, c.refusal)
			require.Equal(t, s.get("it"), after)
			if c.want == "" {
				require.Equal(t, before, after)
			} else {
				require.Equal(t, "["+strings.TrimPrefix(c.want, "none")+"]", fmt.Sprint(after.Blocks))
			}

			s.calls = nil
			_, err = leader.Ensure(t.Context(), after, c.wants...)
			require.ErrorIs(t, err, c.refusal)
			require.Empty(t, s.calls, "a second call")
		})
	}
}

// Whatever is held and wanted, the result has what the slow search finds, and is stable.
func TestEnsureKeepsAllThatItCanAndSettlesAtOnce(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		d := dice{rt}
		s := new(assigntest.Store)
		s.Put(holding("earlier", "10.8.0.0/24", "fd08::/64"))
		var held []string
		for i := range d.below(5) {
			held = append(held, fmt.Sprintf(pick(d, "10.0.%d.0/24", "10.0.%d.0/26", "10.1.%d.0/24", "10.9.%d.0/24", "192.0.%d.0/24",
				"fd00:0:0:%d::/64", "fd06:0:0:%d::/64", "fd09:0:0:%d::/64"), 3*i))
		}
		s.Put(holding("it", held...))
		var wants []assign.Want
		for range d.below(5) {
			w := pick(d, anyBlock, of(cidr.IPv4), of(cidr.IPv6), of(cidr.IPv4, cidr.IPv6), of(cidr.IPv6, cidr.IPv4))
			w.Pools = pick(d, nil, nil, []string{"b"}, []string{"six"}, []string{"full"}, []string{"old", "b"})
			w.IPv4Bits, w.Move = pick(d, 0, 0, 0, 24, 26), d.oneIn(3)
			if d.oneIn(5) {
				w.Within = ranges("10.0.4.0-10.1.255.255", "::/0")
			}
			wants = append(wants, w)
		}

		leader := lead(t, newTracker(ensurePools()...), s)
		before, _ := s.Get("it")
		after, refusal := leader.Ensure(t.Context(), before, wants...)
		if refusal == nil {
			require.True(rt, canSatisfy(wants, after.Blocks), "%v", after.Blocks)
		}
		again, _ := leader.Ensure(t.Context(), after, wants...)
		require.Equal(rt, fmt.Sprint(after), fmt.Sprint(again), "from %v for %v", held, wants)

		if canSatisfy(wants, before.Blocks) && !slices.ContainsFunc(wants, func(w assign.Want) bool { return w.Families == nil }) {
			require.NoError(rt, refusal)
			require.Subset(rt, before.Blocks, after.Blocks)
		}
	})
}

// canSatisfy tries every way to give each of the Wants its own blocks.
func canSatisfy(wants []assign.Want, blocks []netip.Prefix) bool {
	if len(wants) == 0 {
		return true
	}
	w, rest := wants[0], wants[1:]
	if len(w.Families) == 2 {
		other := w
		w.Families, other.Families = w.Families[:1], w.Families[1:]
		rest = append([]assign.Want{other}, rest...)
	}
	for i, p := range blocks {
		block := cidr.RangeOfPrefix(p)
		active := slices.ContainsFunc(ensurePools(), func(in ipam.Pool) bool {
			return !in.Draining && slices.ContainsFunc(in.Ranges, block.Overlaps) && (slices.Contains(w.Pools, in.Name) || w.Pools == nil && !in.Manual)
		})
		if (w.Families == nil || w.Families[0] == block.Family()) && (w.IPv4Bits == 0 || p.Addr().Is6() || p.Bits() == w.IPv4Bits) &&
			(w.Within == nil || slices.ContainsFunc(w.Within, block.Overlaps)) && (active || !w.Move) &&
			canSatisfy(rest, slices.Delete(slices.Clone(blocks), i, i+1)) {
			return true
		}
	}
	return false
}

func TestEnsureNeverGivesAnObjectAnAddressTwice(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		d := dice{rt}
		s := new(assigntest.Store)
		s.Put(holding("it"))
		leader := lead(t, newTracker(ensurePools()...), s)
		obj, _ := s.Get("it")
		for range 4 {
			var wants []assign.Want
			for range d.below(4) {
				exact := exactly(pick(d, "10.0.0.0/23", "10.0.0.0/24", "10.0.1.0/24", "10.0.0.0/25", "10.0.0.128/25", "10.0.1.0/25,fd00::/63"))
				wants = append(wants, pick(d, exact, exact, exact, anyBlock, of(cidr.IPv4), moving(from("old"))))
			}
			obj, _ = leader.Ensure(t.Context(), obj, wants...)
			for i, p := range obj.Blocks {
				require.False(rt, slices.ContainsFunc(obj.Blocks[:i], p.Overlaps), "%v for %v", obj.Blocks, wants)
			}
		}
	})
}

func TestEnsureAfterAFailedWrite(t *testing.T) {
	s, tracker := newHookedStore(holding("a"), holding("b")), newTracker()
	leader := lead(t, tracker, s)
	s.write = func(stored, []netip.Prefix) (stored, error) { return stored{}, errNetwork }
	for _, name := range []string{"a", "b"} {
		got, err := leader.Ensure(t.Context(), s.get(name), anyBlock, from("missing"))
		require.ErrorIs(t, err, errNetwork)
		require.NotErrorIs(t, err, ipam.ErrNoPool, "a refusal means that the rest was written")
		require.Equal(t, s.get(name), got)
	}
	require.NoError(t, leader.Sync(t.Context()))
	require.Equal(t, "a/1 10.0.0.0/24 pending; b/2 10.0.1.0/24 pending", text(tracker.All()))

	s.write, s.calls = nil, nil
	_, err := leader.Ensure(t.Context(), s.get("a")) // it no longer wants a block
	require.NoError(t, err)
	_, err = leader.Ensure(t.Context(), s.get("b"), anyBlock)
	require.NoError(t, err)
	require.Equal(t, []string{"check", "touch a", "check", "write b [10.0.1.0/24]"}, s.calls)
	require.Equal(t, "b/2 10.0.1.0/24", text(tracker.All()))
}

func TestEnsureOfAStaleObject(t *testing.T) {
	s, tracker := newHookedStore(holding("a"), holding("b")), newTracker()
	leader := lead(t, tracker, s)
	a, b := s.get("a"), s.get("b")
	_, err := leader.Ensure(t.Context(), a, anyBlock)
	require.NoError(t, err)
	s.calls = nil
	for _, wants := range [][]assign.Want{nil, {anyBlock}} {
		_, err = leader.Ensure(t.Context(), a, wants...)
		require.ErrorIs(t, err, assign.ErrStale)
	}
	require.Empty(t, s.calls, "the Tracker knows")

	s.Delete("b")
	_, err = leader.Ensure(t.Context(), b, anyBlock)
	require.ErrorIs(t, err, assign.ErrStale)
	require.NoError(t, leader.Sync(t.Context()))
	require.Equal(t, "a/1 10.0.0.0/24", text(tracker.All()))
}

// BenchmarkEnsure times a call that finds nothing to change, as most do, and one
// that adds a block and gives it up again.
func BenchmarkEnsure(b *testing.B) {
	for _, blocks := range []int{1, 10, 100, 1000} {
		s := new(assigntest.Store)
		leader := lead(b, newTracker(pool("a", "10.0.0.0/8")), s)
		wants := slices.Repeat([]assign.Want{of(cidr.IPv4)}, blocks+1)
		obj := must(leader.Ensure(b.Context(), s.Put(holding("it")), wants[1:]...))
		b.Run(fmt.Sprint("unchanged/blocks=", blocks), func(b *testing.B) {
			for b.Loop() {
				obj = must(leader.Ensure(b.Context(), obj, wants[1:]...))
			}
		})
		b.Run(fmt.Sprint("changed/blocks=", blocks), func(b *testing.B) {
			for b.Loop() {
				obj = must(leader.Ensure(b.Context(), must(leader.Ensure(b.Context(), obj, wants...)), wants[1:]...))
			}
		})
	}
}
