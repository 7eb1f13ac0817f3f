package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
)

func TestMigratePrintsAPoolsFileThatDoesNotCompleteItsStep(t *testing.T) {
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
	assert.Equal(t, before, after, "no nodeipam reads it yet")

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
	assert.Contains(t, cidrplan("migrate --to 10.32.0.0/16 -", calico).stdout, "Progress: 1 step left, 1 of them to confirm.")
	assert.Contains(t, cidrplan("migrate --to 10.32.0.0/16 -", calico+"\n"+`{"kind": "KubeProxyConfiguration"}`).stdout, "100%")
}

func TestMigrateTakesTheWordThatAddressesAreUnused(t *testing.T) {
	const k3s = "cluster-cidr: 10.42.0.0/16\nservice-cidr: 10.43.0.0/16\n"
	refused := cidrplan("migrate --to 10.50.0.0/16 -", k3s)
	assert.Equal(t, exitProblems, refused.code)
	assert.Contains(t, refused.stdout, "such as 10.40.0.0/15; or if pods need no host in 10.32.0.0/11, say so with --unused 10.32.0.0/11")

	accepted := cidrplan("migrate --to 10.50.0.0/16 --unused 10.32.0.0/11 -", k3s)
	assert.Equal(t, exitOK, accepted.code)
	assert.Regexp(t, `(?s)have never been run.*\nSteps\n`, accepted.stdout)

	assert.Equal(t, exitBadInput, cidrplan("migrate --unused 10.32.0.0/11 -", k3s).code, "it is no target")
	assert.Equal(t, exitBadInput, cidrplan("migrate --to 10.50.0.0/16 --unused 10.32.0.0 -", k3s).code)
}

func TestWrapKeepsACommandOnOneLine(t *testing.T) {
	words := strings.Repeat("word ", 16)
	assert.Equal(t, []string{words + "run", "`kubectl delete node NODE`, then go on"}, wrap(words+"run `kubectl delete node NODE`, then go on"))
}
