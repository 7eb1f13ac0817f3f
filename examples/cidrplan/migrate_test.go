package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
)

func TestMigratePrintsAPoolsFileThatCompletesItsStep(t *testing.T) {
	t.Chdir("testdata")
	const line = "migrate --to 10.50.0.0/16,fd00:50::/56 migration/before.yaml nodes.json"
	migration := func(more, stdin string) plan.Migration {
		var m plan.Migration
		require.NoError(t, json.Unmarshal([]byte(cidrplan(line+" --json"+more, stdin).stdout), &m))
		return m
	}
	pools := cidrplan(line+" --pools-file", "")
	require.Equal(t, exitOK, pools.code, pools.stderr)

	before, after := migration("", ""), migration(" -", pools.stdout)
	assert.True(t, before.UsesConfig)
	assert.False(t, after.UsesConfig)
	assert.Equal(t, before.Config, after.Config)

	refused := cidrplan("migrate --to 10.96.0.0/16,fd00:50::/56 --pools-file migration/before.yaml nodes.json", "")
	assert.Equal(t, exitProblems, refused.code)
	assert.Empty(t, refused.stdout)
	assert.Contains(t, refused.stderr, "does not fit")
	assert.Equal(t, exitBadInput, cidrplan(line+" --pools-file --json", "").code)
}

func TestMigrateShowsNoFullBarWhileStepsAreLeft(t *testing.T) {
	const calico = `{"apiVersion": "projectcalico.org/v3", "kind": "IPPool", "metadata": {"name": "a"}, "spec": {"cidr": "10.32.0.0/16"}}
{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}}`
	assert.Contains(t, cidrplan("migrate --to 10.50.0.0/16 -", calico).stdout, "Progress: 5 steps left.")
	assert.Contains(t, cidrplan("migrate --to 10.32.0.0/16 -", calico).stdout, "100%")
}

func TestWrapKeepsACommandOnOneLine(t *testing.T) {
	words := strings.Repeat("word ", 16)
	assert.Equal(t, []string{words + "run", "`kubectl delete node NODE`, then go on"}, wrap(words+"run `kubectl delete node NODE`, then go on"))
}
