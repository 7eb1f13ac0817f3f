package strictjson_test

import (
	"encoding/json"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/cidrplan/internal/strictjson"
)

type item struct {
	Name  string       `json:"name"`
	Block netip.Prefix `json:"ipBlock,omitzero"`
}

type fields struct {
	Items []item `json:"items"`
	Main  *item  `json:"main"`
}

type stored fields

func (s *stored) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, (*fields)(s)) }

func (s *stored) UnmarshalYAML(unmarshal func(any) error) error {
	return strictjson.FromYAML(unmarshal, s)
}

func TestNoKeyIsDropped(t *testing.T) {
	for text, key := range map[string]string{
		`{"item": []}`: "item",
		`{"items": [{"name": "a"}, {"block": ""}]}`: "block",
		`{"main": {"names": null}}`:                 "names",
		`{"items": [{"name": "a"}], "items": []}`:   "items",
		`{"main": {"Name": "a", "name": "b"}}`:      "name",
	} {
		var keyErr *strictjson.KeyError
		require.ErrorAs(t, json.Unmarshal([]byte(text), new(stored)), &keyErr, text)
		assert.Equal(t, key, keyErr.Key)
		assert.ErrorContains(t, yaml.Unmarshal([]byte(text), new(stored)), `key "`+key+`"`)
	}
}

func TestOtherFaultsAreThoseOfEncodingJSON(t *testing.T) {
	for _, text := range []string{`{"items": [`, `{"items": 1}`, `{"main": []}`, `[]`, `{} {}`} {
		want := json.Unmarshal([]byte(text), new(fields))
		require.Error(t, want)
		assert.Equal(t, want, strictjson.Unmarshal([]byte(text), new(fields)))
	}
}

func TestYAMLKeepsText(t *testing.T) {
	var got stored
	require.NoError(t, yaml.Unmarshal([]byte("items: [&a {name: 2030-01-01, ipblock: 10.0.0.0/8}, {<<: *a, name: '07'}]\nmain: ~"), &got))
	block := netip.MustParsePrefix("10.0.0.0/8")
	assert.Equal(t, stored{Items: []item{{"2030-01-01", block}, {"07", block}}}, got)
	for _, text := range []string{"main: {name: 07}", "main: {name: .nan}", "{1: a}"} {
		assert.Error(t, yaml.Unmarshal([]byte(text), &got), text)
	}
}
