package ipam_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam"
)

// Together the fixtures use every field. They may grow, but what is in them
// must always be read, and mean the same.

// readFixture decodes a file and returns its text.
func readFixture[T any](t *testing.T, name string) (value T, text string) {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &value))
	return value, string(data)
}

func assertEncodesAs[T any](t *testing.T, text string, value T) {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(data))
}

func TestStoredStateOpensWhole(t *testing.T) {
	cfg, storedConfig := readFixture[ipam.Config](t, "config.json")
	allocations, storedAllocations := readFixture[[]ipam.Allocation](t, "allocations.json")

	f := start(t, cfg, allocations...)
	assertEncodesAs(t, storedConfig, f.Config())
	assertEncodesAs(t, storedAllocations, f.Allocations())
	f.free("65535/65536", "509/510", "255/256", "22/23")
	f.grants("e", "fd00:50:0:0:100::/72,10.50.0.128/25")
	f.serves(ipam.Request{Owner: "f", Pools: []string{"public"}}, "198.51.101.4/32")
}

func TestStoredExcludeOpensWhole(t *testing.T) {
	cfg, stored := readFixture[ipam.Config](t, "config-exclude.json")
	f := start(t, cfg)
	assertEncodesAs(t, stored, f.Config())
	f.free("12/12")
	f.grants("a", "192.0.2.3/32")
}

func TestStoredAllocatorOpensWhole(t *testing.T) {
	a, stored := readFixture[*ipam.Allocator](t, "allocator.json")
	assertEncodesAs(t, stored, a)
	f := fixture{a, t}
	f.grants("d", "10.0.254.0/24,fd00:0:0:1::/64")
	f.serves(ipam.Request{Owner: "e", Pools: []string{"roomy"}}, "10.1.128.0/24")
}
