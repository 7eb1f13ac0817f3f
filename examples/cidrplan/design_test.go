package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/ipam/plan"
)

func TestDesignedSnippetsReadBackWithNoFinding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := fmt.Sprintf("design --nodes %d --pods-per-node %d --services %d --family %s %s",
			rapid.IntRange(1, 5000).Draw(t, "nodes"),
			rapid.IntRange(1, 500).Draw(t, "pods"),
			rapid.IntRange(1, 500_000).Draw(t, "services"),
			rapid.SampledFrom([]string{"ipv4", "IPv6", "ipv4,ipv6", "ipv6 --family ipv4"}).Draw(t, "family"),
			rapid.SampledFrom([]string{"", "--avoid 10.0.0.0/16", "--within 16.0.0.0/4,2001:db8::/32"}).Draw(t, "space"))
		designed := decode[struct {
			plan.Cluster
			Snippets map[string]string
		}](t, cidrplan(line+" --json", ""))

		for _, tool := range []string{"kubeadm", "k3s", "talos"} {
			snippet := cidrplan(line+" --format "+tool, "").stdout
			require.Equal(t, designed.Snippets[tool], snippet)
			require.Empty(t, decode[checkJSON](t, cidrplan("check --json -", snippet)).Findings, snippet)

			read := decode[plan.Cluster](t, cidrplan("show --json -", snippet))
			read.Networks = slices.DeleteFunc(read.Networks, func(n plan.Network) bool { return n.Component != plan.Component(tool) })
			for _, role := range []plan.Role{plan.RolePod, plan.RoleService} {
				require.Equal(t, rangesFor(designed.Cluster, role), rangesFor(read, role), snippet)
			}
			require.Equal(t, maskFlags(designed.Cluster), maskFlags(read), snippet)
			require.Equal(t, designed.PodsPerNode, read.PodsPerNode, snippet)
		}
	})
}

func TestDesignThatDoesNotFit(t *testing.T) {
	r := cidrplan("design --nodes 1000 --within 192.168.0.0/24", "")
	assert.Equal(t, exitProblems, r.code)
	assert.Empty(t, r.stdout)
	assert.Contains(t, r.stderr, "192.168.0.0/24")
}

func TestAvoidFrom(t *testing.T) {
	named := func(name, pods string) string {
		return "kind: ClusterConfiguration\nclusterName: " + name + "\nnetworking: {podSubnet: " + pods + "}\n"
	}
	inFolder(t, map[string]string{
		"fleet/a.yaml": named("a", "16.0.0.0/16"), "fleet/b.yaml": named("b", "16.1.0.0/16") + "---\n" + named("c", "16.2.0.0/16"),
		"fleet/nodes.yaml": nodeList("a=16.3.0.0/16"), "fleet/pool.yaml": poolAt("p", `"${POOL}"`), "fleet/nginx.conf": brokenYAML,
		"list.yaml":     "kind: List\nitems: [{kind: ClusterConfiguration, clusterName: a}, {kind: ClusterConfiguration, clusterName: b}]",
		"broken/a.yaml": brokenConfig, "other.yaml": unrelated,
	})
	const line = "design --nodes 200 --within 16.0.0.0/8 --format k3s --avoid-from "
	r := cidrplan(line+"fleet", "")
	assert.Contains(t, r.stdout, `cluster-cidr: "16.4.0.0/16"`)
	assert.Contains(t, r.stderr, "not read: fleet/pool.yaml:4")
	assert.Contains(t, cidrplan(line+"fleet --set POOL=16.4.0.0/16", "").stdout, `cluster-cidr: "16.5.0.0/16"`)

	for path, says := range map[string]string{"list.yaml": "several clusters", "broken": "broken/a.yaml:1", "other.yaml": "nothing was recognized", "gone": "gone"} {
		r := cidrplan(line+path, "")
		assert.Equal(t, result{exitBadInput, "", r.stderr}, r)
		assert.Contains(t, r.stderr, says)
	}
}
