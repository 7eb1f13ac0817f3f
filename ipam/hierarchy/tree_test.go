package hierarchy_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/hierarchy"
)

// imported returns a Tree from lines of a path and its blocks. The first is the root's blocks.
func imported(t *testing.T, lines ...string) *hierarchy.Tree {
	tree := new(hierarchy.Tree)
	lines[0] = " " + lines[0]
	for _, line := range lines {
		fields := strings.Split(line, " ")
		var blocks []netip.Prefix
		for _, text := range fields[1:] {
			blocks = append(blocks, prefix(text))
		}
		require.NoError(t, tree.Import(fields[0], blocks...))
	}
	return tree
}

func v4(bits int) hierarchy.Size { return hierarchy.Size{IPv4Bits: bits} }

func errOf[T any](_ T, err error) error { return err }

func TestRefusals(t *testing.T) {
	tree := imported(t, "10.0.0.0/8", "eu 10.0.0.0/12", "eu/prod 10.0.0.0/16", "eu/prod/db 10.0.128.0/24", "eu/test 10.1.0.0/16",
		"full 10.16.0.0/24", "full/all 10.16.0.0/24", "office 11.0.0.0/16", "group")
	before := must(json.Marshal(tree))
	invalid := func(field string) ipam.Error { return ipam.Error{Err: ipam.ErrInvalid, Field: field} }
	conflict := func(holder string) ipam.Error {
		return ipam.Error{Err: ipam.ErrConflict, Holder: holder, Family: cidr.IPv4}
	}
	prod := prefix("10.0.0.0/16")
	for _, c := range []struct {
		err  error
		want ipam.Error
		says string
	}{
		{errOf(tree.Ensure("", v4(16))), invalid("path"), "the root has no parent"},
		{errOf(tree.Ensure("eu//db", v4(24))), invalid("path"), `"eu//db" has an empty name`},
		{errOf(tree.Ensure("/eu", v4(24))), invalid("path"), `"/eu" has an empty name`},
		{errOf(tree.Ensure("eu/", v4(24))), invalid("path"), `"eu/" has an empty name`},
		{errOf(tree.Ensure("eu/prod/eu", v4(24))), invalid("path"), `has the name "eu" twice`},
		{errOf(tree.Ensure("eu/\xff", v4(24))), invalid("path"), `"eu/\xff" is not UTF-8`},
		{errOf(tree.Ensure(strings.Repeat("a/", 9999)+"a", v4(24))), invalid("path"), `a/"... has 10000 names; use at most 32`},
		{errOf(tree.Ensure("us/\x1b[2J", v4(24))), invalid("path"), `the parent of "us/\x1b[2J" does not exist; add "us" first`},
		{errOf(tree.Ensure("us", v4(33))), invalid("ipv4Bits"), `"us" asks for a /33, which IPv4 does not have`},
		{errOf(tree.Ensure("us", hierarchy.Size{IPv4Bits: 16, IPv6Bits: -1})), invalid("ipv6Bits"), "from 1 to 128"},
		{errOf(tree.Ensure("eu", hierarchy.Size{})), invalid("size"), "asks for no block"},
		{errOf(tree.Ensure("us", hierarchy.Size{IPv4Bits: 16, Order: 99})), invalid("order"), "Order(99)"},
		{errOf(tree.Ensure("eu", v4(13))), conflict("eu"), `"eu" holds 10.0.0.0/12, and no IPv4 /13`},
		{
			errOf(tree.Ensure("eu/dev", hierarchy.Size{IPv4Bits: 16, IPv6Bits: 56})),
			ipam.Error{Err: ipam.ErrNoPool, Pool: "eu", Family: cidr.IPv6}, `"eu" has no IPv6 block; ask for no IPv6, or extend "eu"`,
		},
		{
			errOf(tree.Ensure("us", v4(8))), ipam.Error{Err: ipam.ErrExhausted, Family: cidr.IPv4},
			`"us" needs an IPv4 /8, but the root has nothing free that is larger than 10.128.0.0/9; ask for less, or import more space into the root`,
		},
		{
			errOf(tree.Extend("full/all", v4(32))), ipam.Error{Err: ipam.ErrExhausted, Pool: "full", Family: cidr.IPv4},
			`"full" has no free IPv4 address; delete or shrink a network, or extend "full"`,
		},
		{errOf(tree.Extend("eu/dev", v4(16))), invalid("path"), `"eu/dev" does not exist`},
		{errOf(tree.Extend("eu//", v4(16))), invalid("path"), "an empty name"},
		{tree.Import("eu/old", prod, netip.Prefix{}), invalid("blocks"), `block 2 of 2 for "eu/old" is not valid`},
		{tree.Import("eu", prefix("::ffff:10.9.0.0/64")), invalid("blocks"), "neither IPv4 nor IPv6"},
		{errOf(tree.Resize("eu/prod", netip.Prefix{}, 15)), invalid("block"), "is not valid"},
		{errOf(tree.Resize("", prefix("10.0.0.0/8"), 0)), invalid("bits"), "from 1 to 32"},
		{errOf(tree.Resize("eu/prod", prod, 33)), invalid("bits"), "cannot become a /33"},
		{errOf(tree.Resize("group", prod, 15)), invalid("block"), `"group" holds no block, and not 10.0.0.0/16`},
		{errOf(tree.Resize("eu/prod", prod, 15)), conflict("eu/test"), `since "eu/test" holds 10.1.0.0/16`},
		{errOf(tree.Resize("eu/prod", prod, 11)), conflict("eu"), `lies in no block of "eu"`},
		{errOf(tree.Resize("eu/prod", prod, 17)), conflict("eu/prod/db"), `since "eu/prod/db" holds 10.0.128.0/24`},
		{errOf(tree.Resize("", prefix("10.0.0.0/8"), 7)), conflict("office"), "import more space"},
		{tree.Delete("eu"), ipam.Error{Err: ipam.ErrConflict, Holder: "eu"}, `"eu" has 2 networks directly below it`},
		{tree.Delete("eu/prdo"), invalid("path"), `"eu/prdo" does not exist`},
		{tree.Delete(""), invalid("path"), "the root cannot be deleted"},
	} {
		var got *ipam.Error
		require.ErrorAs(t, c.err, &got, c.says)
		assert.Contains(t, got.Error(), c.says)
		assert.Less(t, len(got.Error()), 400)
		c.want.Detail = got.Detail
		assert.Equal(t, c.want, *got)
	}
	assert.Equal(t, before, must(json.Marshal(tree)))

	_, err := hierarchy.New(netip.Prefix{})
	require.ErrorIs(t, err, ipam.ErrInvalid)
}

func TestTheDeepestPath(t *testing.T) {
	tree, path := imported(t, "fd00::/8"), "1"
	for depth := 1; depth <= 32; depth++ {
		assert.Equal(t, 8+depth, must(tree.Ensure(path, hierarchy.Size{IPv6Bits: 8 + depth})).Blocks[0].Bits())
		path += fmt.Sprint("/", depth+1)
	}
	require.ErrorContains(t, tree.Import(path), "33 names")
}

func TestZeroTree(t *testing.T) {
	var tree hierarchy.Tree
	assert.Equal(t, []hierarchy.Network{{Blocks: []netip.Prefix{}}}, slices.Collect(tree.All()))
	assert.Equal(t, []cidr.Range{}, tree.Free(""))
	assert.Empty(t, tree.Usage(""))
	assert.Empty(t, tree.Conflicts())
	for _, a := range []netip.Addr{{}, netip.IPv6Unspecified(), netip.IPv4Unspecified()} {
		_, ok := tree.Find(a)
		assert.False(t, ok)
	}
	require.ErrorIs(t, errOf(tree.Ensure("eu", v4(12))), ipam.ErrNoPool)
}

func TestValuesFromPackageNet(t *testing.T) {
	tree := imported(t, "10.0.0.0/8")
	mapped, _ := netip.AddrFromSlice(net.ParseIP("10.0.2.3"))
	require.NoError(t, tree.Import("old", netip.PrefixFrom(mapped, 16)))
	assert.Equal(t, prefix("10.1.0.0/16"), must(tree.Ensure("new", v4(16))).Blocks[0])
	found, _ := tree.Find(mapped)
	assert.Equal(t, hierarchy.Network{Path: "old", Blocks: []netip.Prefix{prefix("10.0.0.0/16")}}, found)
	assert.Equal(t, prefix("10.0.0.0/17"), must(tree.Resize("old", netip.PrefixFrom(mapped, 16), 17)))
}

func TestAVPCThatClashesStillGetsSubnets(t *testing.T) {
	tree := imported(t, "10.0.0.0/8", "prod 10.0.0.0/16", "prod/db 10.0.0.0/24",
		"acquired 10.0.0.0/16", "acquired/web 10.0.0.0/23", "acquired/vpn 10.9.0.0/24", "lab 10.9.0.0/16")
	assert.Equal(t, prefix("10.0.2.0/24"), must(tree.Ensure("prod/web", v4(24))).Blocks[0])
	assert.Equal(t, []ipam.Conflict{
		{A: "acquired", B: "prod", Shared: cidr.MustParseRange("10.0.0.0/16")},
		{A: "acquired/vpn", B: "lab", Shared: cidr.MustParseRange("10.9.0.0/24")},
	}, tree.Conflicts())

	require.NoError(t, tree.Delete("acquired/web"))
	assert.Equal(t, prefix("10.0.1.0/24"), must(tree.Ensure("prod/cache", v4(24))).Blocks[0], "prod/db keeps its block")
}

func TestAChildThatFillsItsParentIsInTheWayWhoeverElseHoldsTheBlock(t *testing.T) {
	tree := imported(t, "10.0.0.0/8", "eu 10.0.0.0/16", "eu-west", "eu-west/vpc 10.0.0.0/16", "us", "us/vpc", "us/vpc/db 10.0.0.0/16")
	assert.NotEmpty(t, tree.Free("eu"))
	require.NoError(t, tree.Import("eu/prod", prefix("10.0.0.0/16")))
	assert.Empty(t, tree.Free("eu"))
	require.ErrorIs(t, errOf(tree.Ensure("eu/test", v4(24))), ipam.ErrExhausted)
}

func TestAPlanThatImportsAndResizesCanBeStatedAgain(t *testing.T) {
	old := prefix("10.0.0.0/16")
	for _, want := range []netip.Prefix{prefix("10.0.0.0/15"), prefix("10.0.0.0/17")} {
		tree := imported(t, "10.0.0.0/8")
		for range 3 {
			require.NoError(t, tree.Import("vpc", old))
			assert.Equal(t, want, must(tree.Resize("vpc", old, want.Bits())))
			assert.Equal(t, []netip.Prefix{want}, must(tree.Ensure("vpc", v4(want.Bits()))).Blocks)
			db := must(tree.Ensure("vpc/db", hierarchy.Size{IPv4Bits: 24, Order: ipam.Highest}))
			assert.True(t, want.Overlaps(db.Blocks[0]))
		}
	}
}

func TestResultsAreCopies(t *testing.T) {
	tree := imported(t, "10.0.0.0/8")
	must(tree.Ensure("eu", v4(12))).Blocks[0] = prefix("11.0.0.0/12")
	assert.Equal(t, prefix("10.0.0.0/12"), must(tree.Ensure("eu", v4(12))).Blocks[0])
}

func TestALoopOverAllMayChangeTheTree(t *testing.T) {
	tree := imported(t, "10.0.0.0/8", "a 10.0.0.0/16", "b 10.1.0.0/16", "c 10.2.0.0/16")
	for n := range tree.All() {
		if n.Path == "c" {
			break
		}
		if n.Path != "" {
			require.NoError(t, tree.Delete(n.Path))
		}
	}
	assert.Len(t, slices.Collect(tree.All()), 2)
}

// Enough equal blocks for the index to keep them in its bitmap.
func TestManyChildren(t *testing.T) {
	const count = 4096
	tree := imported(t, "10.0.0.0/8", "vpc 10.0.0.0/12")
	for i := range count {
		want := must(cidr.Subnet(prefix("10.0.0.0/12"), 25, uint64(i)))
		require.Equal(t, want, must(tree.Ensure(fmt.Sprint("vpc/", i), v4(25))).Blocks[0])
	}
	require.NoError(t, tree.Import("acquired", prefix("10.2.0.0/15")))
	for i := 1; i < count; i += 2 {
		require.NoError(t, tree.Delete(fmt.Sprint("vpc/", i)))
	}
	assert.Equal(t, "[{IPv4 131072 65536 10.2.0.128/25}]", fmt.Sprint(tree.Usage("acquired")))
	require.NoError(t, tree.Delete("acquired"))
	must(tree.Resize("vpc", prefix("10.0.0.0/12"), 13))
	assert.Equal(t, "[{IPv4 524288 262144 10.0.0.128/25}]", fmt.Sprint(tree.Usage("vpc")))
	assert.Len(t, tree.Free("vpc"), count/2)
}

func TestConcurrentUse(t *testing.T) {
	const writers, each = 4, 100
	tree := imported(t, "10.0.0.0/8")
	var done sync.WaitGroup
	for w := range writers {
		done.Add(1)
		go func() {
			defer done.Done()
			for i := range each {
				assert.NoError(t, errOf(tree.Ensure(fmt.Sprint(w, "-", i), v4(20+i%5))))
				assert.NotEmpty(t, tree.Free(""))
				assert.NotEmpty(t, tree.Usage(""))
			}
			assert.NoError(t, errOf(json.Marshal(tree)))
		}()
	}
	done.Wait()
	assert.Len(t, slices.Collect(tree.All()), 1+writers*each)
	assert.Empty(t, tree.Conflicts())
}
