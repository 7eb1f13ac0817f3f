package ipnum

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPairIsPackedAsItsCommentShows(t *testing.T) {
	got := Pair{}.With(BlockOf(netip.MustParsePrefix("10.1.2.0/24"))).With(BlockOf(netip.MustParsePrefix("fd00::/64")))
	assert.Equal(t, Pair{base6{Uint128{Hi: 0xfd00000000000000}}, rest{0x06_04_40_08_0a010200}}, got)
}
