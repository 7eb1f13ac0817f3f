package cidr_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/cidrplan/cidr"
)

type values struct {
	Range  cidr.Range
	Pair   cidr.DualStack
	Family cidr.Family
}

var full = values{cidr.MustParseRange("10.0.0.1-10.0.0.9"), cidr.MustParseDualStack("fd00::/8,10.0.0.0/8"), cidr.IPv6}

func TestJSON(t *testing.T) {
	for text, value := range map[string]values{
		`{"Range":"10.0.0.1-10.0.0.9","Pair":"fd00::/8,10.0.0.0/8","Family":"IPv6"}`: full,
		`{"Range":"","Pair":"","Family":"IPv4"}`:                                     {Family: cidr.IPv4},
		`{"Range":"","Pair":"","Family":""}`:                                         {},
	} {
		data, err := json.Marshal(value)
		require.NoError(t, err)
		assert.Equal(t, text, string(data))
		back := full
		require.NoError(t, json.Unmarshal(data, &back))
		assert.Equal(t, value, back)
	}
	for _, text := range []string{`{"Range":"10.0.0.1/8"}`, `{"Pair":"10.0.0.1/8"}`, `{"Family":"IPv5"}`} {
		kept := full
		require.ErrorIs(t, json.Unmarshal([]byte(text), &kept), cidr.ErrInvalid)
		assert.Equal(t, full, kept)
	}
	for _, text := range []string{`{"Range":5}`, `{"Range":{}}`, `{"Pair":["10.0.0.0/8"]}`, `{"Family":5}`} {
		kept := full
		var typeErr *json.UnmarshalTypeError
		require.ErrorAs(t, json.Unmarshal([]byte(text), &kept), &typeErr)
		assert.Contains(t, text, `"`+typeErr.Field+`"`)
		assert.Equal(t, full, kept)
	}

	kept := full
	require.NoError(t, json.Unmarshal([]byte(`{"Range":null,"Pair":null,"Family":null}`), &kept))
	assert.Equal(t, full, kept)
	require.NoError(t, json.Unmarshal([]byte(`{"Range":"10.0.0.0\/8"}`), &kept))
	assert.Equal(t, cidr.MustParseRange("10.0.0.0/8"), kept.Range)
	_, err := json.Marshal(cidr.Family(5))
	require.ErrorIs(t, err, cidr.ErrInvalid)
}

func TestJSONKeysAndLists(t *testing.T) {
	const text = `{"10.0.0.1-10.0.0.9":{"IPv4":["IPv6","IPv4"]}}`
	var numbers []cidr.Family
	require.NoError(t, json.Unmarshal([]byte("[6, 4, 0]"), &numbers))
	assert.Equal(t, []cidr.Family{cidr.IPv6, cidr.IPv4, 0}, numbers)

	var decoded map[cidr.Range]map[cidr.Family][]cidr.Family
	require.NoError(t, json.Unmarshal([]byte(text), &decoded))
	assert.Equal(t, []cidr.Family{cidr.IPv6, cidr.IPv4}, decoded[full.Range][cidr.IPv4])
	data, err := json.Marshal(decoded)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(data))
}

func TestText(t *testing.T) {
	for want, value := range map[string]encoding.TextAppender{
		"in 10.0.0.1-10.0.0.9":   full.Range,
		"in fd00::/8,10.0.0.0/8": full.Pair,
		"in 10.0.0.0/8":          cidr.MustParseDualStack("10.0.0.0/8"),
		"in ":                    cidr.Range{},
	} {
		got, err := value.AppendText([]byte("in "))
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
	var back values
	for from, to := range map[encoding.TextMarshaler]encoding.TextUnmarshaler{full.Range: &back.Range, full.Pair: &back.Pair, full.Family: &back.Family} {
		text, err := from.MarshalText()
		require.NoError(t, err)
		require.NoError(t, to.UnmarshalText(text))
	}
	assert.Equal(t, full, back)
}

func TestEveryNumberIsWrittenAsNetipDoes(t *testing.T) {
	for n := range 256 {
		a := netip.AddrFrom4([4]byte{byte(n), byte(n + 64), byte(n + 128), byte(n + 192)})
		for _, p := range []netip.Prefix{netip.PrefixFrom(a, 32), netip.PrefixFrom(netip.IPv6Unspecified(), n/2+n%2)} {
			text, err := cidr.RangeOfPrefix(p).AppendText([]byte("x"))
			require.NoError(t, err)
			require.Equal(t, "x"+p.String(), string(text))
		}
	}
}

func TestYAML(t *testing.T) {
	type optional struct {
		Range  cidr.Range     `yaml:"range,omitempty"`
		Pair   cidr.DualStack `yaml:"pair,omitempty"`
		Family cidr.Family    `yaml:"family,omitempty"`
	}
	for text, value := range map[string]optional{
		"range: 10.0.0.1-10.0.0.9\npair: fd00::/8,10.0.0.0/8\nfamily: IPv6\n": optional(full),
		"{}\n": {},
	} {
		data, err := yaml.Marshal(value)
		require.NoError(t, err)
		assert.Equal(t, text, string(data))
		var back optional
		require.NoError(t, yaml.Unmarshal(data, &back))
		assert.Equal(t, value, back)
	}
	for _, text := range []string{"range: {from: 10.0.0.1, to: 10.0.0.9}", "pair: {ipv4: 10.0.0.0/8}", "range: 10.0.0.1/8", "pair: [10.0.0.0/8]", "family: 4"} {
		kept := optional(full)
		require.Error(t, yaml.Unmarshal([]byte(text), &kept), text)
		assert.Equal(t, optional(full), kept)
	}
}

func TestSQL(t *testing.T) {
	for value, want := range map[driver.Valuer]driver.Value{
		full.Range:       "10.0.0.1-10.0.0.9",
		full.Pair:        "fd00::/8,10.0.0.0/8",
		cidr.Range{}:     nil,
		cidr.DualStack{}: nil,
	} {
		got, err := driver.DefaultParameterConverter.ConvertValue(value)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	for _, c := range []struct {
		column any
		want   string
	}{
		{nil, ""},
		{"10.0.0.0/8", "10.0.0.0/8"},
		{[]byte("fd00::/8"), "fd00::/8"},
		{"10.0.0.7", "10.0.0.7/32"}, // as inet prints it
		{"fd00::7", "fd00::7/128"},
	} {
		got := full
		require.NoError(t, got.Range.Scan(c.column))
		require.NoError(t, got.Pair.Scan(c.column))
		assert.Equal(t, ranges(t, c.want), cidr.Merge(got.Range))
		assert.Equal(t, c.want, got.Pair.String())
	}

	// An inet with host bits is an interface's address. Its network is more than was stored.
	for _, column := range []any{"10.0.0.7/24", "::ffff:10.0.0.7", int64(7), []byte{10, 0, 0, 7}} {
		kept := full
		for _, s := range []sql.Scanner{&kept.Range, &kept.Pair} {
			require.ErrorIs(t, s.Scan(column), cidr.ErrInvalid)
		}
		assert.Equal(t, full, kept)
	}
}
