package kube_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// networkSpec has the library's values in each place where a custom resource might.
type networkSpec struct {
	Range    cidr.Range            `json:"range"`
	Unset    cidr.Range            `json:"unset,omitzero"`
	Optional *cidr.Range           `json:"optional,omitempty"`
	ByZone   map[string]cidr.Range `json:"byZone"`
	Pods     cidr.DualStack        `json:"pods"`
	Families []cidr.Family         `json:"families"`
	Config   ipam.Config           `json:"config"`
}

const networkSpecYAML = `
range: 192.0.2.5-192.0.2.9
optional: fd00::/8
byZone: {a: 10.0.0.0/18}
pods: fd00:10::/56,10.244.0.0/16
families: [IPv6, IPv4]
config:
  pools:
  - {name: pods, ranges: [10.0.0.0/16, "fd00::/56"], exclude: [10.0.9.0/24], ipv4Bits: 25}
  reserved: [10.0.0.0/24]
`

func newNetworkSpec(t *testing.T) *networkSpec {
	spec := new(networkSpec)
	require.NoError(t, yaml.UnmarshalStrict([]byte(networkSpecYAML), spec))
	return spec
}

func TestValuesAreTextInAnUnstructuredObject(t *testing.T) {
	spec := newNetworkSpec(t)
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	require.NoError(t, err)
	got, err := json.Marshal(runtime.DeepCopyJSON(object)) // which panics on any type that JSON lacks
	require.NoError(t, err)
	assert.YAMLEq(t, networkSpecYAML, string(got))

	back := new(networkSpec)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object, back, true))
	assert.Equal(t, spec, back)

	object["range"] = "10.0.0.1/8"
	require.ErrorIs(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object, back), cidr.ErrInvalid)
}

// readsBack converts value to an unstructured object, and reads that as the
// converter does and as a typed client does.
func readsBack[T any](t *testing.T, value T) {
	t.Helper()
	type status struct {
		Value T `json:"value"`
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status{value})
	require.NoError(t, err)
	data, err := json.Marshal(object)
	require.NoError(t, err)
	var converted, decoded status
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object, &converted))
	require.NoError(t, json.Unmarshal(data, &decoded))
	assert.Empty(t, cmp.Diff(value, converted.Value))
	assert.Empty(t, cmp.Diff(value, decoded.Value))
}

// The converter writes an integer field as a number, whatever its methods.
func TestEnumsSurviveAnUnstructuredObject(t *testing.T) {
	for _, f := range []cidr.Family{0, cidr.IPv4, cidr.IPv6} {
		readsBack(t, f)
	}
	for _, order := range []ipam.Order{ipam.NextFit, ipam.Lowest, ipam.Highest, ipam.BestFit, ipam.Spread} {
		pool := newNetworkSpec(t).Config.Pools[0]
		pool.Order = order
		readsBack(t, pool)
		readsBack(t, ipam.Config{Pools: []ipam.Pool{pool}})
	}
	for _, status := range []ipam.Status{0, ipam.Active, ipam.Draining, ipam.Foreign} {
		readsBack(t, ipam.Allocation{Owner: "a", CIDRs: newNetworkSpec(t).Pods, Status: status})
	}
}

// The IPv6 pool has 2^72 addresses, and an unstructured object has no integer that large.
func TestUsageSurvivesAnUnstructuredObject(t *testing.T) {
	a, err := ipam.New(newNetworkSpec(t).Config)
	require.NoError(t, err)
	_, err = a.Allocate(ipam.Request{Owner: "a"})
	require.NoError(t, err)
	require.Len(t, a.Usage(), 2)
	for _, usage := range a.Usage() {
		readsBack(t, usage)
	}

	semantic := equality.Semantic.Copy()
	require.NoError(t, semantic.AddFunc(ipam.Usage.Equal))
	before := a.Usage()
	assert.True(t, semantic.DeepEqual(before, a.Usage()))
	a.Release("a")
	assert.False(t, semantic.DeepEqual(before, a.Usage()))
}

func TestValuesCompareWithoutOptions(t *testing.T) {
	spec := newNetworkSpec(t)
	assert.True(t, equality.Semantic.DeepEqual(spec, newNetworkSpec(t)))
	assert.Empty(t, cmp.Diff(spec, newNetworkSpec(t)))

	for shown, change := range map[string]func(*networkSpec){
		"192.0.2.4-192.0.2.9":        func(s *networkSpec) { s.Range = cidr.MustParseRange("192.0.2.4-192.0.2.9") },
		"192.0.2.5-192.0.2.10":       func(s *networkSpec) { s.Range = cidr.MustParseRange("192.0.2.5-192.0.2.10") },
		"::c000:205-::c000:209":      func(s *networkSpec) { s.Range = cidr.MustParseRange("::c000:205-::c000:209") },
		"::/128":                     func(s *networkSpec) { s.Unset = cidr.MustParseRange("::") },
		"10.244.0.0/16,fd00:10::/56": func(s *networkSpec) { s.Pods = cidr.MustParseDualStack("10.244.0.0/16,fd00:10::/56") },
		"fd00:11::/56":               func(s *networkSpec) { s.Pods = cidr.MustParseDualStack("fd00:11::/56,10.244.0.0/16") },
		"10.0.8.0/24":                func(s *networkSpec) { s.Config.Pools[0].Exclude[0] = cidr.MustParseRange("10.0.8.0/24") },
	} {
		changed := newNetworkSpec(t)
		change(changed)
		assert.False(t, equality.Semantic.DeepEqual(spec, changed), shown)
		assert.Contains(t, cmp.Diff(spec, changed), shown)
	}
}

// These are the calls that controller-gen writes for a field of each type.
func TestDeepCopiesShareNothing(t *testing.T) {
	config, unchanged := newNetworkSpec(t).Config, newNetworkSpec(t).Config
	var configCopy ipam.Config
	config.DeepCopyInto(&configCopy)
	var poolCopy ipam.Pool
	config.Pools[0].DeepCopyInto(&poolCopy)
	require.Equal(t, unchanged, configCopy)
	require.Equal(t, unchanged.Pools[0], poolCopy)
	for _, ranges := range [][]cidr.Range{configCopy.Reserved, configCopy.Pools[0].Ranges, configCopy.Pools[0].Exclude, poolCopy.Ranges, poolCopy.Exclude} {
		clear(ranges)
	}
	assert.Equal(t, unchanged, config)

	a, err := ipam.New(config)
	require.NoError(t, err)
	usage := a.Usage()[0]
	var usageCopy ipam.Usage
	usage.DeepCopyInto(&usageCopy)
	require.Empty(t, cmp.Diff(usage, usageCopy))
	usageCopy.Capacity.SetInt64(1)
	usageCopy.Free.SetInt64(1)
	usageCopy.Addresses.SetInt64(1)
	usageCopy.FreeAddresses.SetInt64(1)
	assert.Empty(t, cmp.Diff(a.Usage()[0], usage))
}
