package ipam_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

func TestEndsOfBothAddressSpaces(t *testing.T) {
	const top = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:"
	whole := ipam.Pool{Name: "p", Ranges: ranges("0.0.0.0/0 ::/0"), IPv4Bits: 32, IPv6Bits: 128}
	f := start(t, pools(whole))
	f.free("4294967296/4294967296", "340282366920938463463374607427473244160/340282366920938463463374607427473244160")
	f.grants("a", "0.0.0.0/32,::/128")

	whole.Order = ipam.Highest
	require.NoError(t, f.Reconfigure(pools(whole)))
	f.grants("b", "255.255.255.255/32,"+top+"ffff/128")

	_, err := f.Occupy("all", cidrs("0.0.0.0/0,::/0"))
	require.NoError(t, err)
	f.exhausted("c")
	assert.Len(t, f.Conflicts(), 4)
	f.Release("all")
	f.grants("c", "255.255.255.254/32,"+top+"fffe/128")
}

func TestNextFitWrapsAtTheTop(t *testing.T) {
	const top = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:"
	f := start(t, pools(ipam.Pool{Name: "p", Ranges: ranges("255.255.255.254/31 " + top + "fffe/127"), IPv4Bits: 32, IPv6Bits: 128}))
	for range 2 {
		f.grants("a", "255.255.255.254/32,"+top+"fffe/128")
		f.Release("a")
		f.grants("a", "255.255.255.255/32,"+top+"ffff/128")
		f.Release("a")
	}
}

func TestMappedSpaceIsNeverGranted(t *testing.T) {
	f := start(t, pools(lowest("p", "::/0")))
	f.grants("a", "0:0:0:1::/64")
	f.serves(ipam.Request{Owner: "b", IPv6Bits: 96, Within: ranges("::fffe:0:0/95")}, "::fffe:0:0/96")
	f.refuses(ipam.Request{Owner: "c", IPv6Bits: 128, Within: ranges("::fffe:0:0/95")}, ipam.ErrExhausted)
	f.Release("b")
	_, err := f.Claim(ipam.Request{Owner: "c"}, cidrs("::/64"))
	require.ErrorContains(t, err, "::ffff:0.0.0.0/96 is reserved")
}

func TestZeroAllocator(t *testing.T) {
	f := fixture{new(ipam.Allocator), t}
	f.refuses(ipam.Request{Owner: "a"}, ipam.ErrNoPool)
	assert.Zero(t, f.Config())
	assert.Empty(t, f.Usage())
	assert.Empty(t, f.Conflicts())
	assert.Empty(t, f.Holders(cidr.Range{}))
	require.NoError(t, f.Reconfigure(pools(lowest("p", "10.0.0.0/8"))))
	f.grants("a", "10.0.0.0/24")
	_, ok := f.Release("")
	assert.False(t, ok)
}

func TestNothingIsAliased(t *testing.T) {
	config := func() ipam.Config {
		p := ipam.Pool{Name: "p", Ranges: ranges("10.0.0.0/22"), Exclude: ranges("10.0.3.1")}
		return ipam.Config{Pools: []ipam.Pool{p}, Reserved: ranges("10.0.0.0/24")}
	}
	given := config()
	f := start(t, given)
	for _, cfg := range []ipam.Config{given, f.Config()} {
		cfg.Pools[0].Draining = true
		cfg.Pools[0].Ranges[0], cfg.Pools[0].Exclude[0], cfg.Reserved[0] = cidr.Range{}, cidr.Range{}, cidr.Range{}
	}
	f.Free("p")[0] = cidr.Range{}
	f.Usage()[0].Free.SetInt64(0)
	assert.Equal(t, config(), f.Config())
	f.free("2/2")
	assert.Equal(t, ranges("10.0.1.0-10.0.3.0 10.0.3.2-10.0.3.255"), f.Free("p"))
}

// The model's clusters are small. This one makes the owner table grow, and
// reuse its entries.
func TestManyOwnersComeAndGo(t *testing.T) {
	const count = 1 << 13
	f := start(t, pools(lowest("p", "10.0.0.0/11")))
	block := func(i int) string { return fmt.Sprintf("10.%d.%d.0/24", i/256, i%256) }
	for i := range count {
		f.grants(strconv.Itoa(i), block(i))
	}
	f.exhausted("one more")
	for i := 0; i < count; i += 3 {
		released, _ := f.Release(strconv.Itoa(i))
		require.Equal(t, block(i), released.CIDRs.String())
	}
	for i := range count {
		_, held := f.Lookup(strconv.Itoa(i))
		require.Equal(t, i%3 != 0, held)
		f.grants(strconv.Itoa(i), block(i))
	}
	assert.Len(t, f.Allocations(), count)
	f.free("0/8192")
}

func TestFillingInOrderHonorsTheSkipOptions(t *testing.T) {
	for _, c := range []struct {
		pool ipam.Pool
		want []string
	}{
		{ipam.Pool{Ranges: ranges("10.0.0.253-10.0.1.1"), SkipZeroAnd255: true}, []string{"10.0.0.253", "10.0.0.254", "10.0.1.1"}},
		{ipam.Pool{Ranges: ranges("10.0.0.0/30 10.0.0.4/30"), SkipEnds: true}, []string{"10.0.0.1", "10.0.0.2", "10.0.0.5", "10.0.0.6"}},
	} {
		c.pool.Name, c.pool.IPv4Bits = "p", 32
		f := start(t, pools(c.pool))
		for _, want := range c.want {
			f.grants(want, want+"/32")
		}
		f.exhausted("one more")
	}
}

func TestClaimStaysWithinEachFamilysRanges(t *testing.T) {
	f := start(t, pools(lowest("p", "10.0.0.0/8 fd00::/8")))
	req := ipam.Request{Owner: "a", Within: ranges("10.1.0.0/16 fd01::/16")}
	for _, outside := range []string{"10.2.0.0/24,fd01::/64", "10.1.0.0/24,fd02::/64"} {
		_, err := f.Claim(req, cidrs(outside))
		require.ErrorIs(t, err, ipam.ErrNoPool)
	}
	_, err := f.Claim(req, cidrs("10.1.0.0/24,fd01::/64"))
	require.NoError(t, err)
}

func TestExcludeAffectsOnlyWhatItsPoolGives(t *testing.T) {
	subnet := ipam.Pool{Name: "subnet", Ranges: ranges("10.0.0.0/29"), Exclude: ranges("10.0.0.1-10.0.0.3 fd00::/8"), IPv4Bits: 32, SkipEnds: true}
	other := ipam.Pool{Name: "other", Ranges: ranges("10.0.0.3"), IPv4Bits: 32}
	f := start(t, pools(subnet, other), allocation("gateway", "10.0.0.1/32"))
	f.status("gateway", ipam.Active)
	_, err := f.Claim(ipam.Request{Owner: "dns"}, cidrs("10.0.0.2/32"))
	require.ErrorIs(t, err, ipam.ErrNoPool)
	f.free("3/3", "1/1")
	assert.Equal(t, 1, f.Usage()[0].Owners)
	for _, want := range []string{"10.0.0.4/32", "10.0.0.5/32", "10.0.0.6/32", "10.0.0.3/32"} {
		f.grants(want, want)
	}
	f.exhausted("one more")
	assert.Equal(t, ranges("10.0.0.0 10.0.0.7"), f.Free("subnet"))
	assert.Equal(t, []cidr.Range{}, f.Free("unknown"))
}
