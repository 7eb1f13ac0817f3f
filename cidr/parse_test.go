package cidr_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// A parseCase has the text of each parser's result, or "" if it must fail.
type parseCase struct{ input, strict, lenient, reason, suggestion string }

// sharedCases parse the same as a prefix and as a range.
var sharedCases = []parseCase{
	{input: "10.32.0.0/14", strict: "10.32.0.0/14", lenient: "10.32.0.0/14"},
	{input: " \t10.0.0.0/8\r\n", strict: "10.0.0.0/8", lenient: "10.0.0.0/8"},
	{input: "0.0.0.0/0", strict: "0.0.0.0/0", lenient: "0.0.0.0/0"},
	{input: "::/0", strict: "::/0", lenient: "::/0"},
	{input: "::/80", strict: "::/80", lenient: "::/80"},
	{input: "255.255.255.255/32", strict: "255.255.255.255/32", lenient: "255.255.255.255/32"},
	{input: "2001:0DB8:0:0::/64", strict: "2001:db8::/64", lenient: "2001:db8::/64"},
	{input: "1100::11.0.0.0/112", strict: "1100::b00:0/112", lenient: "1100::b00:0/112"},

	{"10.33.0.0/14", "", "10.32.0.0/14", "beyond the prefix length", "10.32.0.0/14"},
	{"10.010.0.0/16", "", "10.10.0.0/16", "leading zeros", "10.10.0.0/16"},
	{"000.00.0.0/0", "", "0.0.0.0/0", "leading zeros", "0.0.0.0/0"},
	{"10.8.0.0/024", "", "10.8.0.0/24", "leading zero", "10.8.0.0/24"},
	{"0fd00::/8", "", "fd00::/8", "leading zeros", "fd00::/8"},
	{"::ffff:192.0.2.0/120", "", "192.0.2.0/24", "IPv4-mapped", "192.0.2.0/24"},
	{"::ffff:c000:207/120", "", "192.0.2.0/24", "IPv4-mapped", "192.0.2.0/24"},
	{"::ffff:192.000.002.0/96", "", "0.0.0.0/0", "leading zeros", "0.0.0.0/0"},

	{"::ffff:192.0.2.0/24", "", "", "below 96", "192.0.2.0/24"},
	{"::ffff:192.0.2.0/95", "", "", "below 96", ""},
	{"fe80::%eth0/64", "", "", "zone", "fe80::/64"},
	{"fe80::%br-0/64", "", "", "zone", "fe80::/64"},
	{"10.244.0.0/255.255.0.0", "", "", "netmask", "10.244.0.0/16"},
	{"10.244.0.0/255.0.255.0", "", "", "0 to 32", ""},
	{"10.0.0.0 /8", "", "", "space", "10.0.0.0/8"},
	{"10.0.0.0/33", "", "", "0 to 32", ""},
	{"::/129", "", "", "0 to 128", ""},
	{"10.0.0.0/+8", "", "", "0 to 32", ""},
	{"10.0.0.0/-8", "", "", "0 to 32", ""},
	{"10.0.0.0/", "", "", "0 to 32", ""},
	{"10.0.0.0/8/8", "", "", "0 to 32", ""},
	{"10.0.0.0/99999999999999999999", "", "", "0 to 32", ""},
	{"10..0.0/8", "", "", "not an IP address", ""},
	{"10.0.0/8", "", "", "not an IP address", ""},
	{"10.0.0.256/32", "", "", "not an IP address", ""},
	{"0x0a.0.0.0/8", "", "", "not an IP address", ""},
	{"not-a-range", "", "", "not an IP address", ""},
	{"10.0.0.1-10.0.0.9/24", "", "", "no prefix length", ""},
	{"", "", "", "not an IP address", ""},
}

func checkParsers[T fmt.Stringer](t *testing.T, cases []parseCase, strict, lenient func(string) (T, error)) {
	check := func(t *testing.T, c parseCase, want string, parse func(string) (T, error)) {
		got, err := parse(c.input)
		if want != "" {
			require.NoError(t, err)
			assert.Equal(t, want, got.String())
			return
		}
		var parseErr *cidr.ParseError
		require.ErrorAs(t, err, &parseErr)
		require.ErrorIs(t, err, cidr.ErrInvalid)
		assert.Zero(t, got)
		assert.Equal(t, c.input, parseErr.Input)
		assert.Contains(t, parseErr.Reason, c.reason)
		assert.Equal(t, c.suggestion, parseErr.Suggestion)
	}
	for _, c := range cases {
		t.Run(c.input, func(t *testing.T) {
			check(t, c, c.strict, strict)
			check(t, c, c.lenient, lenient)
		})
	}
}

func TestParsePrefix(t *testing.T) {
	checkParsers(t, append([]parseCase{
		{"192.0.2.7", "", "", "length is missing", "192.0.2.7/32"},
		{"10.0.0.0-10.0.0.255", "", "", "this is a range", "10.0.0.0/24"},
		{"10.0.0.0..10.0.0.255", "", "", "hyphen", "10.0.0.0/24"},
		{"10.0.0.1..10.0.0.255", "", "", "hyphen", ""},
		{"10.0.0.1-10.0.0.255", "", "", "this is a range", ""},
	}, sharedCases...), cidr.ParsePrefix, cidr.ParsePrefixLenient)
}

func TestParseRange(t *testing.T) {
	checkParsers(t, append([]parseCase{
		{input: "10.0.0.5 - 10.0.0.9", strict: "10.0.0.5-10.0.0.9", lenient: "10.0.0.5-10.0.0.9"},
		{input: "192.0.2.6-192.0.2.6", strict: "192.0.2.6/32", lenient: "192.0.2.6/32"},
		{input: "10.0.0.0-10.0.1.255", strict: "10.0.0.0/23", lenient: "10.0.0.0/23"},
		{input: "2001:db8::1", strict: "2001:db8::1/128", lenient: "2001:db8::1/128"},
		{"::ffff:192.0.2.7", "", "192.0.2.7/32", "IPv4-mapped", "192.0.2.7/32"},
		{"10.0.0.01-::ffff:10.0.0.9", "", "10.0.0.1-10.0.0.9", "leading zeros", "10.0.0.1-10.0.0.9"},
		{"fe80::1%eth0", "", "", "zone", "fe80::1/128"},
		{"192.0.2.20-192.0.2.10", "", "", "above the last", "192.0.2.10-192.0.2.20"},
		{"192.0.2.10-20", "", "", "in full", "192.0.2.10-192.0.2.20"},
		{"192.0.2.10..192.0.2.20", "", "", "hyphen", "192.0.2.10-192.0.2.20"},
		{"192.0.2.10 ... 192.0.2.20", "", "", "hyphen", "192.0.2.10-192.0.2.20"},
		{"2001:db8::1..2001:db8::9", "", "", "hyphen", "2001:db8::1-2001:db8::9"},
		{"192.0.2.10\u2013192.0.2.20", "", "", "hyphen", "192.0.2.10-192.0.2.20"},
		{"192.0.2.10..20", "", "", "in full", "192.0.2.10-192.0.2.20"},
		{"192.0.2.20..192.0.2.10", "", "", "above the last", "192.0.2.10-192.0.2.20"},
		{"fe80::1-fe80::2%eth0", "", "", "zone", "fe80::1-fe80::2"},
		{"192.0.2.1-2001:db8::1", "", "", "two families", ""},
		{"192.0.2.1-", "", "", "not an IP address", ""},
		{"192.0.2.1-192.0.2.2-192.0.2.3", "", "", "not an IP address", ""},
	}, sharedCases...), cidr.ParseRange, cidr.ParseRangeLenient)
}

func TestParseDualStack(t *testing.T) {
	const v6First = "2001:db8:1::/112,10.40.0.0/16"
	checkParsers(t, []parseCase{
		{input: v6First, strict: v6First, lenient: v6First},
		{input: " 10.0.0.0/8 , ::/0 ", strict: "10.0.0.0/8,::/0", lenient: "10.0.0.0/8,::/0"},
		{"010.0.0.1/8", "", "10.0.0.0/8", "leading zeros", "10.0.0.0/8"},
		{"10.0.0.0/8,11.0.0.0/8", "", "", "both IPv4", ""},
		{"::/0,10.0.0.0/8,fd00::/8", "", "", "both IPv6", ""},
		{"10.0.0.0/8,", "", "", "extra comma", ""},
	},
		func(s string) (cidr.DualStack, error) { return cidr.ParseDualStack(s) },
		func(s string) (cidr.DualStack, error) { return cidr.ParseDualStackLenient(s) })

	assert.Equal(t, v6First, cidr.MustParseDualStack("2001:db8:1::/112", "", "10.40.0.0/16").String())
	assert.Zero(t, cidr.MustParseDualStack())
	assert.Zero(t, cidr.MustParseDualStack(" "))
	_, err := cidr.ParseDualStackLenient("10.0.0.0/8", "::ffff:11.0.0.0/104")
	require.ErrorContains(t, err, "both IPv4")
}

func TestParseRanges(t *testing.T) {
	for input, want := range map[string]string{
		"":                                      "[]",
		" ,; ":                                  "[]",
		"10.0.0.0/8,fd00::/8;10.0.0.1,":         "[10.0.0.0/8 fd00::/8 10.0.0.1/32]",
		"10.0.0.5 - 10.0.0.9 10.0.0.1\n::1":     "[10.0.0.5-10.0.0.9 10.0.0.1/32 ::1/128]",
		"10.0.0.5-\t10.0.0.9\u00a0::1  -::4":    "[10.0.0.5-10.0.0.9 ::1-::4]",
		"10.0.0.0/8 10.0.0.0/8 , 9.0.0.0/8\r\n": "[10.0.0.0/8 10.0.0.0/8 9.0.0.0/8]",
	} {
		got, err := cidr.ParseRanges(input)
		require.NoError(t, err, input)
		assert.Equal(t, want, fmt.Sprint(got))
	}
	got, err := cidr.ParseRanges("10.0.0.0/8 10.33.0.0/14")
	assert.Nil(t, got)
	require.EqualError(t, err, `cidr: "10.33.0.0/14": the address has bits set beyond the prefix length; did you mean 10.32.0.0/14?`)
}

func TestParseRangesSuggestsAWholeRange(t *testing.T) {
	for _, joint := range []string{"..", " .. ", ".. ", " \u2013 "} {
		_, err := cidr.ParseRanges("::1 10.0.0.5" + joint + "10.0.0.9 ::2")
		require.ErrorContains(t, err, "did you mean 10.0.0.5-10.0.0.9?", joint)
	}
}

func TestParseRangesLenient(t *testing.T) {
	got, err := cidr.ParseRangesLenient("10.33.0.0/14, 010.0.0.5 - 10.0.0.9 ::ffff:192.0.2.7")
	require.NoError(t, err)
	assert.Equal(t, ranges(t, "10.32.0.0/14 10.0.0.5-10.0.0.9 192.0.2.7"), got)
	_, err = cidr.ParseRangesLenient("10.0.0.0/8 fe80::1%eth0")
	require.ErrorIs(t, err, cidr.ErrInvalid)
}

func TestUsualTextIsParsedWithoutAllocating(t *testing.T) {
	for _, s := range []string{"10.244.17.0/24", "fd00:10:244:11::/64"} {
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			_, _ = cidr.ParsePrefix(s)
			_, _ = cidr.ParsePrefixLenient(s)
			_, _ = cidr.ParseRange(s)
			_, _ = cidr.ParseRange("10.0.0.5 - 10.0.0.9")
			_, _ = cidr.ParseRange("10.0.0.5")
			_, _ = cidr.ParseDualStack(s)
		}), s)
	}
}

func TestParseErrorEscapesItsInput(t *testing.T) {
	_, err := cidr.ParseRange("\x1b[2J")
	require.EqualError(t, err, `cidr: "\x1b[2J": not an IP address; write one like 192.0.2.0 or 2001:db8::`)
}

func TestMustPanics(t *testing.T) {
	assert.Panics(t, func() { cidr.MustParseRange("x") })
	assert.Panics(t, func() { cidr.MustParseDualStack("x") })
}
