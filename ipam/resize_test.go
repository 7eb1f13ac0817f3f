package ipam_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

func TestResizeNamesWhatIsInTheWay(t *testing.T) {
	p := ipam.Pool{Name: "p", Ranges: ranges("10.0.0.0/20 10.1.0.0/24 10.1.1.0/24"), Exclude: ranges("10.0.5.1")}
	f := start(t, ipam.Config{Pools: []ipam.Pool{p}, Reserved: ranges("10.0.3.9")},
		allocation("a", "10.0.0.0/24"), allocation("b", "10.0.1.128/25"), allocation("c", "10.0.2.0/24"),
		allocation("d", "10.0.4.0/24"), allocation("e", "10.1.0.0/24"), allocation("f", "172.16.0.0/24"))
	before := f.Allocations()
	for owner, want := range map[string]string{
		"a": `"b" holds 10.0.1.128/25`,
		"c": "10.0.3.9/32 is reserved",
		"d": `pool "p" excludes`,
		"e": `no range of pool "p" covers`,
		"f": "in no pool",
	} {
		_, err := f.Resize(owner, cidr.IPv4, 23)
		require.ErrorIs(t, err, ipam.ErrConflict)
		require.ErrorContains(t, err, want)
	}
	_, err := f.Resize("a", 0, 23)
	requireInvalid(t, err, "", "family", "give IPv4 or IPv6")
	_, err = f.Resize("a", cidr.IPv4, 0)
	requireInvalid(t, err, "", "bits", "from 1 to 32")
	_, err = f.Resize("a", cidr.IPv6, 64)
	requireInvalid(t, err, "", "owner", `"a" holds no IPv6 block`)
	assert.Equal(t, before, f.Allocations())
}
