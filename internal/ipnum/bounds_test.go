package ipnum_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/iptest"
)

func TestPrefixBoundsAgreesWithBlockOf(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		addr := iptest.Addr(iptest.Family().Draw(t, "family")).Draw(t, "addr")
		for _, a := range []netip.Addr{addr, netip.AddrFrom16(addr.As16()), {}} {
			for bits := -1; bits <= 128; bits++ {
				p := netip.PrefixFrom(a, bits)
				var got, copied ipnum.Span
				got.SetBounds(ipnum.PrefixBounds(p))
				copied.SetBounds(got.Bounds())
				require.Equal(t, ipnum.BlockOf(p).Span(), copied, "%v/%d", a, bits)
			}
		}
	})
}
