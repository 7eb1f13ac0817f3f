package hierarchy_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go4.org/netipx"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/hierarchy"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// A machine makes each call on a Tree and on its model. After each it compares
// all their networks, which shows that nothing else moved, and that a failed call
// changed nothing.
type machine struct {
	tree  *hierarchy.Tree
	model model
	space []netip.Prefix // one of each family
}

func TestTreeAgainstModel(t *testing.T) {
	for _, space := range []string{
		"10.0.0.0/24,fd00::/120",
		"10.0.0.0/8,2001:db8::/56",
		"255.255.255.0/24,ffff:ffff:ffff:ffff:ffff:ffff:ffff:ff00/120",
		"0.0.0.0/0,::/0",
		"0.0.0.0/1,::fff8:0:0/93", // around the mapped addresses
	} {
		t.Run(space, rapid.MakeCheck(func(t *rapid.T) {
			m := &machine{space: cidr.MustParseDualStack(space).Prefixes()}
			m.tree, m.model = must(hierarchy.New(m.space...)), model{"": slices.Clone(m.space)}
			for range rapid.IntRange(0, 12).Draw(t, "networks at first") {
				m.Ensure(t)
			}
			t.Repeat(rapid.StateMachineActions(m))
		}))
	}
}

// path is mostly that of a network or of a new child of one.
func (m *machine) path(t *rapid.T, childOdds int) string {
	path := rapid.SampledFrom(m.model.paths()).Draw(t, "path")
	for range 2 {
		if depth := strings.Count(path, "/") + min(len(path), 1); depth < 4 && rapid.IntRange(1, 10).Draw(t, "child") <= childOdds {
			name := rapid.SampledFrom([]string{"a%d", "a%d-x", "b%d"}).Draw(t, "name")
			path = strings.TrimPrefix(path+"/"+fmt.Sprintf(name, depth), "/")
		}
		childOdds = 1
	}
	return path
}

// block is one that path holds, if it holds any of family f, and otherwise the space.
func (m *machine) block(t *rapid.T, path string, f cidr.Family) netip.Prefix {
	if held := m.model.blocks(path, f); len(held) > 0 {
		return rapid.SampledFrom(held).Draw(t, "block")
	}
	return m.space[slices.IndexFunc(m.space, func(p netip.Prefix) bool { return familyOf(p) == f })]
}

func lengthNear(t *rapid.T, p netip.Prefix, steps ...int) int {
	return min(max(p.Bits()+rapid.SampledFrom(steps).Draw(t, "step"), 1), p.Addr().BitLen())
}

// near returns a block in, around or beside one that is held.
func (m *machine) near(t *rapid.T) netip.Prefix {
	held := m.block(t, m.path(t, 0), iptest.Family().Draw(t, "family"))
	around := must(held.Addr().Prefix(max(held.Bits()-rapid.IntRange(0, 2).Draw(t, "wider"), 0)))
	bits := min(around.Bits()+rapid.SampledFrom([]int{0, 1, 2, 3, 9}).Draw(t, "narrower"), held.Addr().BitLen())
	p := must(cidr.Subnet(around, bits, rapid.Uint64Range(0, 1<<(bits-around.Bits())-1).Draw(t, "index")))
	if p.Addr().Is4In6() {
		return held
	}
	return p
}

func (m *machine) size(t *rapid.T, path string) (s hierarchy.Size) {
	s.Order = rapid.SampledFrom([]ipam.Order{0, ipam.BestFit, ipam.Spread, ipam.Lowest, ipam.Highest}).Draw(t, "order")
	families := rapid.SampledFrom([]string{"46", "4", "6", "46", ""}).Draw(t, "families")
	steps := []int{2, 3, 1, 4, 2, 0, 7, 13, -1}
	if strings.Contains(families, "4") {
		s.IPv4Bits = lengthNear(t, m.block(t, parentOf(path), cidr.IPv4), steps...)
	}
	if strings.Contains(families, "6") {
		s.IPv6Bits = lengthNear(t, m.block(t, parentOf(path), cidr.IPv6), steps...)
	}
	return s
}

func (m *machine) Ensure(t *rapid.T) {
	path := m.path(t, 9)
	s := m.size(t, path)
	want := m.checkNewBlocks(t, path, func() error { return m.model.give(path, s, false) })
	for range 2 {
		got, err := m.tree.Ensure(path, s)
		require.ErrorIs(t, err, want)
		if want == nil || want == ipam.ErrConflict { //nolint:errorlint // the model returns the sentinel
			require.Equal(t, m.model.get(path), got)
		}
	}
}

func (m *machine) Extend(t *rapid.T) {
	path := m.path(t, 1)
	s := m.size(t, path)
	want := m.checkNewBlocks(t, path, func() error { return m.model.give(path, s, true) })
	got, err := m.tree.Extend(path, s)
	if require.ErrorIs(t, err, want); err == nil {
		require.Equal(t, m.model.get(path), got)
	}
}

// checkNewBlocks holds the model itself to the rule for new blocks.
func (m *machine) checkNewBlocks(t *rapid.T, path string, give func() error) error {
	before, had := m.model.all(), len(m.model[path])
	err := give()
	for _, added := range m.model[path][had:] {
		require.True(t, slices.ContainsFunc(m.model[parentOf(path)], func(outer netip.Prefix) bool {
			return covers(outer, added) && !slices.ContainsFunc(before, func(n hierarchy.Network) bool {
				return slices.ContainsFunc(n.Blocks, func(p netip.Prefix) bool {
					return p.Overlaps(added) && (!covers(p, outer) || isBelow(n.Path, parentOf(path)))
				})
			})
		}), "%v collides", added)
	}
	return err
}

func (m *machine) Import(t *rapid.T) {
	path := m.path(t, 6)
	blocks := rapid.SliceOfN(rapid.Custom(m.near), 0, 2).Draw(t, "blocks")
	want := m.model.importBlocks(path, blocks)
	for range 2 {
		require.ErrorIs(t, m.tree.Import(path, blocks...), want)
	}
}

func (m *machine) Resize(t *rapid.T) {
	path := m.path(t, 1)
	from := m.block(t, path, iptest.Family().Draw(t, "family"))
	to := must(from.Addr().Prefix(lengthNear(t, from, -1, 1, -1, -2, 2, 0, 8)))
	want, conflicts := m.model.resize(path, from, to), len(m.tree.Conflicts())
	for range 2 {
		got, err := m.tree.Resize(path, from, to.Bits())
		if require.ErrorIs(t, err, want); err == nil {
			require.Equal(t, to, got)
		}
	}
	if conflicts == 0 {
		require.Empty(t, m.tree.Conflicts())
	}
}

func (m *machine) Delete(t *rapid.T) {
	path := m.path(t, 1)
	require.ErrorIs(t, m.tree.Delete(path), m.model.delete(path))
}

// Reload continues with a Tree that was read from the JSON of this one.
func (m *machine) Reload(t *rapid.T) {
	data := must(json.Marshal(m.tree))
	m.tree = new(hierarchy.Tree)
	require.NoError(t, json.Unmarshal(data, m.tree))
	require.Equal(t, data, must(json.Marshal(m.tree)))
}

func (m *machine) Inspect(t *rapid.T) {
	for _, path := range append(m.model.paths(), "missing") {
		_, ok := m.tree.Get(path)
		require.Equal(t, m.model.has(path), ok)
		require.Equal(t, m.model.free(path), m.tree.Free(path), path)
		require.Equal(t, fmt.Sprint(m.model.usage(path)), fmt.Sprint(m.tree.Usage(path)), path)
		for _, p := range m.model[path] {
			last := netipx.PrefixLastIP(p)
			for _, a := range slices.DeleteFunc([]netip.Addr{p.Addr().Prev(), p.Addr(), last, last.Next()}, netip.Addr.Is4In6) {
				want, wantOK := m.model.find(a)
				got, ok := m.tree.Find(a)
				require.Equal(t, wantOK, ok, a)
				require.Equal(t, want, got, a)
			}
		}
	}
}

func (m *machine) Check(t *rapid.T) {
	require.Equal(t, m.model.all(), slices.Collect(m.tree.All()))
	got := m.tree.Conflicts()
	require.Equal(t, m.model.conflicts(), got)
	for _, c := range m.model.clashes() {
		require.True(t, slices.ContainsFunc(got, func(listed ipam.Conflict) bool { return c == listed || follows(c, listed) }), "%v is missed", c)
	}
}
