package ipnum_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/iptest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

func TestUint128AgainstBigInt(t *testing.T) {
	one := big.NewInt(1)
	modulus := new(big.Int).Lsh(one, 128)
	number := rapid.Make[ipnum.Uint128]()
	rapid.Check(t, func(t *rapid.T) {
		u, v, n := number.Draw(t, "u"), number.Draw(t, "v"), rapid.UintRange(0, 130).Draw(t, "n")
		x, y := u.Big(), v.Big()
		ones := new(big.Int).Sub(new(big.Int).Lsh(one, n), one)
		same := func(want *big.Int, got ipnum.Uint128) {
			t.Helper()
			require.Equal(t, new(big.Int).Mod(want, modulus).String(), got.Big().String())
		}
		same(ones, ipnum.Ones(n))
		same(new(big.Int).Add(x, y), u.Add(v))
		same(new(big.Int).Sub(x, y), u.Sub(v))
		same(new(big.Int).Add(x, one), u.Next())
		same(new(big.Int).Sub(x, one), u.Prev())
		same(new(big.Int).And(x, y), u.And(v))
		same(new(big.Int).Xor(x, y), u.Xor(v))
		same(new(big.Int).Lsh(x, n), u.Lsh(n))
		same(new(big.Int).Rsh(x, n), u.Rsh(n))
		same(new(big.Int).AndNot(x, ones), u.Floor(n))
		same(new(big.Int).Or(x, ones), u.Last(n))
		require.Equal(t, x.Cmp(y), u.Compare(v))
		require.Equal(t, uint(x.BitLen()), u.Len())
	})
}

func TestAlignAgainstBigInt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := ipnum.Span(iptest.AnyRange().Draw(t, "span"))
		order := rapid.UintRange(0, span.Family().Width()).Draw(t, "order")
		one := big.NewInt(1)
		from, end := span.From().Big(), span.To().Big()
		from.Sub(from, one).Rsh(from, order).Add(from, one).Lsh(from, order)
		end.Add(end, one).Rsh(end, order).Lsh(end, order)

		got := span.Align(order)
		require.Equal(t, got.IsValid(), order <= span.LargestOrder())
		require.Equal(t, from.Cmp(end) < 0, got.IsValid())
		if got.IsValid() {
			require.Equal(t, from.String(), got.From().Big().String())
			require.Equal(t, end.Sub(end, one).String(), got.To().Big().String())
		}
	})
}
