package plan_test

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
)

func TestDesign(t *testing.T) {
	for _, tc := range []struct {
		name  string
		needs plan.Needs
		want  string // pod and service ranges, then the masks
	}{
		{"defaults", plan.Needs{Nodes: 200}, "10.192.0.0/16 10.193.0.0/20 24 0"},
		{"one small node", plan.Needs{Nodes: 1, PodsPerNode: 1, Services: 1}, "10.192.0.0/28 10.192.0.16/28 28 0"},
		{"most nodes", plan.Needs{Nodes: 65536}, "10.0.0.0/8 100.64.0.0/20 24 0"},
		{"IPv6 first", plan.Needs{Nodes: 256, Families: []cidr.Family{cidr.IPv6, cidr.IPv4}}, "fd00:10::/56 10.192.0.0/16 fd00:10:0:100::/116 10.193.0.0/20 24 64"},
		{"blocks shrink to fit", plan.Needs{Nodes: 200, Within: ranges("172.20.0.0/16")}, "172.20.0.0/17 172.20.128.0/20 25 0"},
		{"one /64", plan.Needs{Nodes: 4, Within: ranges("2001:db8::/64")}, "2001:db8::/65 2001:db8:0:0:8000::/116 0 67"},
		{"space to avoid", plan.Needs{Nodes: 16, Avoid: ranges("10.0.0.0/8")}, "172.16.0.0/20 172.16.16.0/20 24 0"},
		{"the lowest block, not the tightest", plan.Needs{Nodes: 16, Within: ranges("10.0.0.0/16", "10.2.0.0/19")}, "10.0.0.0/20 10.0.16.0/20 24 0"},
		{"the larger range first", plan.Needs{Nodes: 2, Within: ranges("10.0.0.0/16")}, "10.0.16.0/23 10.0.0.0/20 24 0"},
		{"special space is passed over", plan.Needs{Nodes: 16, Within: ranges("0.0.0.0/0")}, "1.0.0.0/20 1.0.16.0/20 24 0"},
	} {
		c, err := plan.Design(tc.needs)
		require.NoError(t, err, tc.name)
		var got string
		for _, n := range c.Networks[:len(c.Networks)-len(tc.needs.Avoid)] {
			got += n.Range.String() + " "
		}
		assert.Equal(t, tc.want, got+fmt.Sprint(c.IPv4Bits, c.IPv6Bits), tc.name)
	}
}

func TestDesignErrors(t *testing.T) {
	for _, tc := range []struct {
		needs plan.Needs
		want  error
		says  string
	}{
		{plan.Needs{}, plan.ErrInvalid, "0 nodes"},
		{plan.Needs{Nodes: 65537}, plan.ErrInvalid, "1 to 65536"},
		{plan.Needs{Nodes: 1, PodsPerNode: -1}, plan.ErrInvalid, "-1 pods"},
		{plan.Needs{Nodes: 1, Services: 1<<20 - 1}, plan.ErrInvalid, "1 to 1048574"},
		{plan.Needs{Nodes: 1, Families: []cidr.Family{cidr.IPv4, cidr.IPv4}}, plan.ErrInvalid, "each once"},
		{plan.Needs{Nodes: 1, Families: []cidr.Family{5}}, plan.ErrInvalid, "families"},
		{plan.Needs{Nodes: 1, Avoid: []cidr.Range{{}}}, plan.ErrInvalid, "empty range"},
		{plan.Needs{Nodes: 1, Within: cidr.Subtract(ranges("10.0.0.0/16"), ranges("10.0.0.0/8"))}, plan.ErrNoRoom, "an empty list"},
		{plan.Needs{Nodes: 3, Within: ranges("10.0.0.0/24")}, plan.ErrNoRoom, "10.0.0.0/24: 3 nodes of 110 pods need a free /23"},
		{plan.Needs{Nodes: 65536, PodsPerNode: 1 << 20}, plan.ErrNoRoom, "more than all addresses"},
	} {
		_, err := plan.Design(tc.needs)
		require.ErrorIs(t, err, tc.want)
		assert.ErrorContains(t, err, tc.says)
	}
}

func TestAnEmptyWithinSurvivesJSON(t *testing.T) {
	for text, needs := range map[string]plan.Needs{
		`{"nodes":1}`:             {Nodes: 1},
		`{"nodes":1,"within":[]}`: {Nodes: 1, Within: []cidr.Range{}},
	} {
		data, err := json.Marshal(needs)
		require.NoError(t, err)
		assert.JSONEq(t, text, string(data))
		var back plan.Needs
		require.NoError(t, json.Unmarshal(data, &back))
		assert.Equal(t, needs, back)
	}
}

// Users run Design again and expect the ranges that they built on. The digest is
// that of a release's results, so it must never be updated.
func TestDesignGivesWhatItAlwaysHas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	someRanges := func(most int) (list []cidr.Range) {
		for range random.Uint32N(uint32(most) + 1) {
			space := netip.MustParsePrefix([]string{"10.192.0.0/11", "10.0.0.0/8", "fd00:10::/44"}[random.Uint32N(3)])
			newBits := 2 + int(random.Uint32N(10))
			p, err := cidr.Subnet(space, space.Bits()+newBits, random.Uint64N(1<<newBits))
			require.NoError(t, err)
			list = append(list, cidr.RangeOfPrefix(p))
		}
		return list
	}
	digest := sha256.New()
	for i := range 2000 {
		c, err := plan.Design(plan.Needs{
			Nodes: 1 << random.Uint32N(13), PodsPerNode: int(random.Uint32N(300)), Services: 1 << random.Uint32N(17),
			Families: [][]cidr.Family{nil, {cidr.IPv6, cidr.IPv4}}[i%2], Within: someRanges(4), Avoid: someRanges(12),
		})
		text := fmt.Sprintln(err == nil, c.IPv4Bits, c.IPv6Bits, c.DNS)
		for _, n := range c.Networks {
			text += fmt.Sprintln(n.Range)
		}
		digest.Write([]byte(text))
	}
	assert.Equal(t, "29742f54f4269f5370cde9c08e1109f6161609e1f8aaf96f00efefe7b17860f2", hex.EncodeToString(digest.Sum(nil)))
}

func TestDesignMeetsItsNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		needs := plan.Needs{
			Nodes:       rapid.IntRange(1, 3000).Draw(t, "nodes"),
			PodsPerNode: rapid.IntRange(1, 600).Draw(t, "pods"),
			Services:    rapid.IntRange(1, 1<<20-2).Draw(t, "services"),
			Families:    rapid.SliceOfNDistinct(iptest.Family(), 1, 2, rapid.ID).Draw(t, "families"),
			Within:      rapid.SliceOfN(iptest.AnyRange(), 0, 2).Draw(t, "within"),
			Avoid:       rapid.SliceOfN(iptest.AnyRange(), 0, 2).Draw(t, "avoid"),
		}
		if len(needs.Within) == 0 {
			needs.Within = nil
		}
		c, err := plan.Design(needs)
		if errors.Is(err, plan.ErrNoRoom) && len(needs.Within)+len(needs.Avoid) > 0 {
			t.Skip("no room")
		}
		require.NoError(t, err)
		require.Empty(t, plan.Check(c))

		for i, n := range c.Networks[:2*len(needs.Families)] {
			assert.Equal(t, needs.Families[i%len(needs.Families)], n.Range.Family())
			assert.False(t, slices.ContainsFunc(needs.Avoid, n.Range.Overlaps))
			if slices.ContainsFunc(needs.Within, func(r cidr.Range) bool { return r.Family() == n.Range.Family() }) {
				assert.Empty(t, cidr.Subtract([]cidr.Range{n.Range}, needs.Within))
			}
			c.Networks[i].Component = plan.Kubeadm
		}
		assert.Empty(t, plan.Check(c), "by kubeadm's rules")
		for _, row := range c.Capacity() {
			assert.GreaterOrEqual(t, row.PodsPerNode.Cmp(big.NewInt(int64(needs.PodsPerNode))), 0)
			assert.GreaterOrEqual(t, row.Services.Int64(), int64(needs.Services))
		}
		served := grants(t, c.IPAMConfig())
		assert.GreaterOrEqual(t, served, int64(needs.Nodes))
		assert.Less(t, served, 2*int64(needs.Nodes), "no larger than it has to be")

		a, err := ipam.New(c.IPAMConfig())
		require.NoError(t, err)
		first, err := a.Allocate(ipam.Request{Owner: "a"})
		require.NoError(t, err)
		assert.Len(t, first.CIDRs.Prefixes(), len(needs.Families))
	})
}
