package ipam_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam"
)

// The fixtures use every field. They may grow, but what is in them must always
// be read, and mean the same.
func TestStoredStateOpensWhole(t *testing.T) {
	read := func(name string, into any) string {
		data, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, into))
		return string(data)
	}
	var cfg ipam.Config
	var allocations []ipam.Allocation
	storedConfig, storedAllocations := read("config.json", &cfg), read("allocations.json", &allocations)

	f := start(t, cfg, allocations...)
	for stored, now := range map[string]any{storedConfig: f.Config(), storedAllocations: f.Allocations()} {
		data, err := json.Marshal(now)
		require.NoError(t, err)
		assert.JSONEq(t, stored, string(data))
	}
	f.free("65535/65536", "509/510", "255/256", "22/23")
	f.grants("e", "fd00:50:0:0:100::/72,10.50.0.128/25")
	f.serves(ipam.Request{Owner: "f", Pools: []string{"public"}}, "198.51.101.4/32")
}
