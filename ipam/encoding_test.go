package ipam_test

import (
	"encoding/json"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

var decoders = map[string]func([]byte, any) error{"JSON": json.Unmarshal, "YAML": yaml.Unmarshal}

func TestEachMisspelledKeyIsAnError(t *testing.T) {
	a, stored := readFixture[*ipam.Allocator](t, "allocator.json")
	for format, decode := range decoders {
		for _, key := range strings.Fields("config pools name ranges order exclude manual reserved allocations owner cidrs pool status") {
			err := decode([]byte(strings.Replace(stored, `"`+key+`"`, `"`+key+`z"`, 1)), a)
			requireInvalid(t, err, "", key+"z", "this key is unknown; use one of")
			require.ErrorContains(t, err, " "+key, format)
		}
	}
	assertEncodesAs(t, stored, a)
}

func TestStateThatWouldFreeBlocksIsRefused(t *testing.T) {
	a, stored := readFixture[*ipam.Allocator](t, "allocator.json")
	for text, field := range map[string]string{
		`{}`:                                  "config",
		`{"config": {}}`:                      "allocations",
		`{"config": {}, "allocations": null}`: "allocations",
		`{"config": {"reserved": ["10.0.0.1"], "reserved": []}, "allocations": []}`: "reserved",
		`{"config": {"reserved": [null]}, "allocations": []}`:                       "reserved",
		`{"config": {}, "allocations": [{"cidrs": "10.0.0.0/24"}]}`:                 "owner",
		`{"config": {}, "allocations": [{"owner": "a", "status": "active"}]}`:       "cidrs",
		`{"config": {"pools": [{"order": 5}]}, "allocations": []}`:                  "order",
	} {
		requireInvalid(t, json.Unmarshal([]byte(text), a), "", field, field)
	}
	require.NoError(t, a.UnmarshalJSON([]byte("null")))
	assertEncodesAs(t, stored, a)
}

func TestFailedDecodeChangesNothing(t *testing.T) {
	cfg, held := pools(lowest("p", "10.0.0.0/8")), allocation("a", "10.0.0.0/24")
	require.ErrorIs(t, json.Unmarshal([]byte(`{"pools": [{"name": "q", "ranges": ["11.0.0.0/8", "x"]}]}`), &cfg), cidr.ErrInvalid)
	require.ErrorIs(t, json.Unmarshal([]byte(`{"owner": "b", "cidrs": "x"}`), &held), cidr.ErrInvalid)
	assert.Equal(t, pools(lowest("p", "10.0.0.0/8")), cfg)
	assert.Equal(t, allocation("a", "10.0.0.0/24"), held)
}

func TestDecodingAgainReplacesPoolsWhole(t *testing.T) {
	for format, decode := range decoders {
		cfg := pools(ipam.Pool{Name: "old", IPv4Bits: 20, Draining: true})
		require.NoError(t, decode([]byte(`{"reserved": ["10.0.0.1"]}`), &cfg))
		require.Len(t, cfg.Pools, 1, format)
		require.NoError(t, decode([]byte(`{"pools": [{"name": "new"}]}`), &cfg))
		assert.Equal(t, ipam.Config{Pools: []ipam.Pool{{Name: "new"}}, Reserved: ranges("10.0.0.1")}, cfg, format)
	}
}

func requireSameInYAML[T any](t *testing.T, fixture string) {
	value, stored := readFixture[T](t, fixture)
	written, err := yaml.Marshal(value)
	require.NoError(t, err)
	assert.YAMLEq(t, stored, string(written))
	// yaml.v3 writes the keys in lower case for a struct without its tags.
	for _, text := range []string{string(written), strings.ToLower(string(written))} {
		var back T
		require.NoError(t, yaml.Unmarshal([]byte(text), &back))
		assertEncodesAs(t, stored, back)
	}
}

func TestYAMLHasTheKeysOfJSON(t *testing.T) {
	requireSameInYAML[ipam.Config](t, "config.json")
	requireSameInYAML[ipam.Config](t, "config-exclude.json")
	requireSameInYAML[[]ipam.Allocation](t, "allocations.json")
	requireSameInYAML[*ipam.Allocator](t, "allocator.json")
}

func TestPoolCanBeEmbedded(t *testing.T) {
	for format, decode := range decoders {
		var zoned struct {
			ipam.Pool `yaml:",inline"`
			Zone      string `json:"zone" yaml:"zone"`
		}
		require.NoError(t, decode([]byte(`{"name": "p", "ipv4Bits": 26, "order": "spread", "zone": "a"}`), &zoned), format)
		assert.Equal(t, ipam.Pool{Name: "p", IPv4Bits: 26, Order: ipam.Spread}, zoned.Pool)
		assert.Equal(t, "a", zoned.Zone)
	}
}

func TestNameThatJSONWouldAlterIsAnError(t *testing.T) {
	_, err := json.Marshal(start(t, ipam.Config{}, allocation("a\xff", "10.0.0.0/24")).Allocator)
	requireInvalid(t, err, "", "owner", "not UTF-8")
	_, err = json.Marshal(start(t, pools(lowest("p\xff", "10.0.0.0/8"))).Allocator)
	requireInvalid(t, err, "", "name", "not UTF-8")
}

func TestAllocatorThatIsNoPointerIsNeverStoredEmpty(t *testing.T) {
	var state struct {
		Allocator ipam.Allocator `json:"allocator,omitzero" yaml:"allocator,omitempty"`
	}
	_, err := state.Allocator.Occupy("a", cidrs("10.0.0.0/24"))
	require.NoError(t, err)
	assert.Contains(t, jsonOf(t, &state), "10.0.0.0/24")
	_, err = yaml.Marshal(&state)
	require.ErrorIs(t, err, ipam.ErrInvalid)
	_, err = json.Marshal(reflect.ValueOf(&state).Elem().Interface())
	require.ErrorIs(t, err, ipam.ErrInvalid)
}

func TestZeroAllocatorIsStored(t *testing.T) {
	assertEncodesAs(t, `{"config": {"pools": null}, "allocations": []}`, throughJSON(t, new(ipam.Allocator)))
}

func TestDeepCopiesShareNothing(t *testing.T) {
	a, _ := readFixture[*ipam.Allocator](t, "allocator.json")
	cfg, usage := a.Config(), a.Usage()[0]
	cfgCopy, poolCopy, usageCopy := cfg.DeepCopy(), cfg.Pools[0].DeepCopy(), usage.DeepCopy()
	cfg.Pools[0].Ranges[0], cfg.Pools[0].Exclude[0], cfg.Pools[1].Name, cfg.Reserved[0] = cidr.Range{}, cidr.Range{}, "", cidr.Range{}
	assert.Equal(t, a.Config(), *cfgCopy)
	assert.Equal(t, a.Config().Pools[0], *poolCopy)

	for _, field := range reflect.VisibleFields(reflect.TypeOf(usage)) {
		changed := usage.DeepCopy()
		value := reflect.ValueOf(changed).Elem().FieldByIndex(field.Index)
		if n, ok := value.Interface().(*big.Int); ok {
			n.SetInt64(-1)
			assert.False(t, usage.Equal(*changed), field.Name)
		}
		value.SetZero()
		assert.False(t, usage.Equal(*changed), field.Name)
	}
	assert.True(t, usage.Equal(*usageCopy))
	assert.True(t, new(ipam.Usage).DeepCopy().Equal(ipam.Usage{}))
	assert.Nil(t, (*ipam.Config)(nil).DeepCopy())
}

func TestValuesAsKubernetesStoresThem(t *testing.T) {
	var cfg ipam.Config
	require.NoError(t, json.Unmarshal([]byte(`{"pools": [{"name": "p", "ranges": ["fd00::/56"], "order": 4}]}`), &cfg))
	assert.Equal(t, ipam.Spread, cfg.Pools[0].Order)

	usage := start(t, cfg).Usage()[0]
	for _, back := range []ipam.Usage{throughJSON(t, usage), throughFloats(t, usage)} {
		assert.True(t, usage.Equal(back), "%v", back)
	}
	assert.Zero(t, throughJSON(t, ipam.Usage{}))
	require.Error(t, json.Unmarshal([]byte(`{"free": "many"}`), &usage))
}

func throughFloats(t *testing.T, usage ipam.Usage) (back ipam.Usage) {
	var object map[string]any
	require.NoError(t, json.Unmarshal([]byte(jsonOf(t, usage)), &object))
	require.Contains(t, jsonOf(t, object), "e+21")
	require.NoError(t, json.Unmarshal([]byte(jsonOf(t, object)), &back))
	return back
}

func jsonOf[T any](t *testing.T, value T) string {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}
