package cidr_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
)

func addSeeds(f *testing.F) {
	for _, c := range sharedCases {
		f.Add(c.input)
	}
	f.Add("10.0.0.5 - 10.0.0.9, ::1;::2 ::3")
	f.Add("fd00::/8,10.0.0.0/8")
	f.Add("10.0.0.5 .. 10.0.0.9")
}

// checkParse holds for every pair of parsers: lenient agrees with strict, and
// results and suggestions are in a form that strict accepts.
func checkParse[T fmt.Stringer](t *testing.T, s string, strict, lenient func(string) (T, error)) {
	fromStrict, strictErr := strict(s)
	fromLenient, lenientErr := lenient(s)
	if strictErr == nil {
		require.NoError(t, lenientErr)
		require.Equal(t, fromStrict, fromLenient)
	}
	if lenientErr == nil {
		again, err := strict(fromLenient.String())
		require.NoError(t, err)
		require.Equal(t, fromLenient, again)
	}
	for _, err := range []error{strictErr, lenientErr} {
		if err == nil {
			continue
		}
		var parseErr *cidr.ParseError
		require.ErrorAs(t, err, &parseErr)
		require.NotEmpty(t, parseErr.Reason)
		if parseErr.Suggestion != "" {
			_, err := strict(parseErr.Suggestion)
			require.NoError(t, err)
		}
	}
}

func FuzzParsePrefix(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, s string) {
		checkParse(t, s, cidr.ParsePrefix, cidr.ParsePrefixLenient)

		got, err := cidr.ParsePrefix(s)
		want, stdErr := netip.ParsePrefix(strings.TrimSpace(s))
		require.Equal(t, stdErr == nil && want == want.Masked() && !want.Addr().Is4In6(), err == nil)
		if err == nil {
			require.Equal(t, want, got)
		}
	})
}

func FuzzParseRange(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, s string) { checkParse(t, s, cidr.ParseRange, cidr.ParseRangeLenient) })
}

func FuzzParseDualStack(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, s string) {
		checkParse(t, s,
			func(s string) (cidr.DualStack, error) { return cidr.ParseDualStack(s) },
			func(s string) (cidr.DualStack, error) { return cidr.ParseDualStackLenient(s) })
	})
}

func FuzzParseRanges(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, s string) {
		ranges, err := cidr.ParseRanges(s)
		if one, oneErr := cidr.ParseRange(s); oneErr == nil {
			require.Equal(t, []cidr.Range{one}, ranges)
		}
		if err != nil {
			require.ErrorIs(t, err, cidr.ErrInvalid)
			return
		}
		again, err := cidr.ParseRanges(strings.Trim(fmt.Sprint(ranges), "[]"))
		require.NoError(t, err)
		require.Equal(t, ranges, again)
	})
}
