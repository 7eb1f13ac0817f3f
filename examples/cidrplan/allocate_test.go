package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
)

// nodeList takes "name" or "name=podCIDR".
func nodeList(nodes ...string) string {
	text := "apiVersion: v1\nkind: NodeList\nitems:\n"
	for _, node := range nodes {
		name, block, _ := strings.Cut(node, "=")
		text += fmt.Sprintf("- {metadata: {name: %q}, spec: {podCIDR: %q}}\n", name, block)
	}
	return text
}

func TestAllocate(t *testing.T) {
	for _, c := range []struct {
		name, flags, nodes string
		code               exitCode
		holders, left      string
	}{
		{"holders load first", "--pool 10.32.0.0/22", "a z=10.32.0.0/24", exitOK,
			"a 10.32.1.0/24 pool-1 active, z 10.32.0.0/24 pool-1 active", ""},
		{"an unreadable node gets nothing, and the rest go on", "--pool 10.32.0.0/22", "a=10.16.3.0/24 b=10.32.0.0/24 c=garbage d", exitProblems,
			"a 10.16.3.0/24  foreign, b 10.32.0.0/24 pool-1 active, c, d 10.32.1.0/24 pool-1 active", "c unreadable"},
		{"the readable half is still held", "--pool 10.32.0.0/22", "a=10.32.0.0/24,garbage b", exitProblems,
			"a 10.32.0.0/24 pool-1 active, b 10.32.1.0/24 pool-1 active", ""},
		{"odd spellings are still held", "--pool 10.10.0.0/16", "a=10.010.0.7/24 b", exitOK,
			"a 10.10.0.0/24 pool-1 active, b 10.10.1.0/24 pool-1 active", ""},
		{"pools in turn, then none", "--pool 10.1.0.0/24 --pool 10.0.0.0/24 --drain 10.2.0.0/16", "a b c d=10.2.0.0/24", exitProblems,
			"a 10.1.0.0/24 pool-1 active, b 10.0.0.0/24 pool-2 active, c, d 10.2.0.0/24 drain-1 draining", "c exhausted"},
		{"reserved ranges", "--pool 10.32.0.0/22 --reserve 10.32.0.9 --reserve 10.32.1.250-10.32.2.5", "a", exitOK,
			"a 10.32.3.0/24 pool-1 active", ""},
		{"masks, IPv6 first", "--pool fd00::/8,10.0.0.0/8 --ipv4-bits 026 --ipv6-bits=/112", "a", exitOK,
			"a fd00::/112,10.0.0.0/26 pool-1 active", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := cidrplan("allocate - --json "+c.flags, nodeList(strings.Fields(c.nodes)...))
			assert.Equal(t, c.code, r.code)
			report := decode[struct {
				Allocations []ipam.Allocation
				Unallocated []plan.Unallocated
			}](t, r)
			var holders, left []string
			for _, a := range report.Allocations {
				holders = append(holders, strings.TrimSpace(fmt.Sprint(a.Owner, " ", a.CIDRs, " ", a.Pool, " ", a.Status)))
			}
			for _, n := range report.Unallocated {
				left = append(left, n.Owner+" "+n.Reason)
			}
			assert.Equal(t, c.holders, strings.Join(holders, ", "))
			assert.Equal(t, c.left, strings.Join(left, ", "))
		})
	}
}

func TestAllocateKeepsOutOfWhatTheFilesUse(t *testing.T) {
	const calico = "{apiVersion: crd.projectcalico.org/v1, metadata: {name: a}, kind: "
	for _, use := range []string{
		"service-cidr: 10.50.0.0/24",
		poolAt("a", "10.50.0.16/28"),
		"{kind: Node, metadata: {name: z}, spec: {podCIDR: 10.9.0.0/24}, status: {addresses: [{type: InternalIP, address: 10.50.0.7}]}}",
		calico + "BlockAffinity, spec: {node: z, cidr: 10.50.0.0/26}}",
		calico + "IPAMBlock, spec: {affinity: 'host:z', cidr: 10.50.0.0/26}}",
		calico + "IPReservation, spec: {reservedCIDRs: [10.50.0.3]}}",
		"ipam: {mode: kubernetes}\n---\n{apiVersion: cilium.io/v2, kind: CiliumNode, metadata: {name: z}, spec: {ipam: {podCIDRs: [10.50.0.0/24]}}}",
		"pools: [{name: a, ranges: [10.50.0.0/16]}]\nreserved: [10.50.0.0/24]",
		"pools: [{name: a, ranges: [10.50.0.0/16], exclude: [10.50.0.1]}]",
	} {
		const line = "allocate --pool 10.50.0.0/16 -"
		text := nodeList("new") + "---\n" + use
		r := cidrplan(line, text)
		assert.Equal(t, exitOK, r.code, use)
		assert.Regexp(t, `(?s)new +gets +10.50.1.0/24.*Kept out of\n.*\n +10.50.0.* <stdin>:\d+\n`, r.stdout, use)
		assert.Len(t, decode[allocateReport](t, cidrplan(line+" --json", text)).KeptOut, 1, use)
	}
	assert.Contains(t, cidrplan("allocate --pool 10.50.0.0/16 -", nodeList("a=10.50.0.0/24")+"---\nservice-cidr: 10.50.0.0/24").stdout, "overlaps what is kept out")
}

func TestAllocateTakesTheFilesMaskUnlessAFlagSetsOne(t *testing.T) {
	text := nodeList("new") + "---\nkube-controller-manager-arg: [node-cidr-mask-size=26]"
	assert.Contains(t, cidrplan("allocate --pool 10.50.0.0/16 -", text).stdout, "10.50.0.0/26")
	assert.Contains(t, cidrplan("allocate --pool 10.50.0.0/16 --ipv4-bits 25 -", text).stdout, "10.50.0.0/25")
}

func TestAllocateRefusesToListMillionsOfPairs(t *testing.T) {
	var clones []string
	for i := range 1500 {
		clones = append(clones, fmt.Sprintf("n%d=10.0.0.0/24", i))
	}
	r := cidrplan("allocate --pool 10.0.0.0/16 -", nodeList(clones...))
	assert.Equal(t, exitProblems, r.code)
	assert.Contains(t, r.stderr, "over 1,000,000 pairs")
}

func TestLongListsAreCutInText(t *testing.T) {
	var spread, crowded []string
	for i := range 30 {
		spread = append(spread, fmt.Sprintf("n%02d=10.0.%d.0/24", i, 2*i))
		crowded = append(crowded, fmt.Sprintf("n%02d=10.0.0.0/24", i))
	}
	shown := cidrplan("show -", nodeList(spread...)).stdout
	assert.Contains(t, shown, "and 10 more nodes")
	assert.Regexp(t, `10.0.0.0-10.0.58.255 +node blocks, with gaps`, shown)
	assert.Contains(t, cidrplan("migrate --to 10.50.0.0/16 -", nodeList(spread...)).stdout, "n19 and 10 more")

	r := cidrplan("allocate --pool 10.0.0.0/16 -", nodeList(crowded...))
	require.Equal(t, exitProblems, r.code)
	assert.Contains(t, r.stdout, "and 415 more pairs")
}

func TestAllocateRefusesTwoVersionsOfANode(t *testing.T) {
	r := cidrplan("allocate --pool 10.32.0.0/22 -", nodeList("a=10.32.0.0/24", "a=10.32.1.0/24", "b"))
	assert.Equal(t, exitBadInput, r.code)
	assert.Empty(t, r.stdout)
	assert.Contains(t, r.stderr, `node "a" is "10.32.0.0/24" at <stdin>:4, but "10.32.1.0/24" at <stdin>:5`)
}

func TestAllocateNeverLosesAHolder(t *testing.T) {
	dump := func(name, spec string) string {
		return "apiVersion: v1\nitems:\n- kind: Node\n  metadata: {name: " + name + "}\n  spec: " + spec + "\nkind: List\n"
	}
	const line = "allocate --pool 10.50.0.0/16 -"
	old, fresh := dump("old", "{podCIDR: 10.50.0.0/24}"), dump("new", "{}")
	assert.Regexp(t, `new +gets +10.50.1.0/24`, cidrplan(line, old+fresh).stdout)

	for text, says := range map[string]string{
		strings.TrimSuffix(fresh, "kind: List\n"):          "cut short",
		strings.TrimSuffix(old, "kind: List\n") + fresh:    "cut short",
		dump("old", "{podCIDR: 10.50.0.0/24}\n  spec: {}"): `the key "spec" is also on line 5`,
		old + dump("old", "{podcidr: 10.50.1.0/24}"):       "give each node once",
	} {
		r := cidrplan(line, text)
		assert.Equal(t, result{exitBadInput, "", r.stderr}, r, text)
		assert.Contains(t, r.stderr, says, text)
	}
}

func TestNoPrefixOfADumpFreesAHeldBlock(t *testing.T) {
	const (
		first  = "apiVersion: v1\nitems:\n- kind: Node\n  metadata:\n    name: new\nkind: List\n"
		second = "apiVersion: v1\nitems:\n- kind: Node\n  metadata:\n    name: old\n  spec:\n    podCIDR: 10.50.0.0/24\nkind: List\n"
	)
	for i := 1; i <= len(second); i++ {
		r := cidrplan("allocate --pool 10.50.0.0/16 -", first+second[:i])
		assert.NotRegexp(t, `gets +10.50.0.0/24`, r.stdout, second[:i])
	}
}

func TestANodeCutShortFreesNoBlock(t *testing.T) {
	const node = "apiVersion: v1\nkind: Node\nmetadata:\n  creationTimestamp: 2025-01-01T00:00:00Z\n  name: old\n  resourceVersion: '7'\nspec:\n  podCIDR: "
	text := nodeList("new") + "---\n"
	for i := range len(node) {
		assert.Equal(t, exitBadInput, cidrplan("allocate --pool 10.50.0.0/16 -", text+node[:i+1]).code, node[:i+1])
	}
	assert.Regexp(t, `new +gets +10.50.1.0/24`, cidrplan("allocate --pool 10.50.0.0/16 -", text+node+"10.50.0.0/24\n  taints: null\n").stdout)
}

func TestAnEmptyDumpDoesNotPassInSilence(t *testing.T) {
	inFolder(t, map[string]string{"dumps/new.yaml": nodeList("new"), "dumps/old.yaml": "\n", "apps/values.yaml": ""})
	r := cidrplan("allocate --pool 10.50.0.0/16 dumps/new.yaml dumps/old.yaml", "")
	assert.Equal(t, result{exitBadInput, "", r.stderr}, r)
	assert.Contains(t, r.stderr, "old.yaml: the file is empty")

	r = cidrplan("allocate --pool 10.50.0.0/16 .", "")
	assert.Equal(t, exitOK, r.code, "a folder may hold any empty file")
	assert.Contains(t, r.stderr, "old.yaml is empty")
	assert.NotContains(t, r.stderr, "values.yaml")
}

func TestOnePageOfNodesFreesNoBlock(t *testing.T) {
	const first = `{"kind": "NodeList", "metadata": {"continue": "abc"}, "items": [{"metadata": {"name": "new"}}]}`
	const last = `{"kind": "NodeList", "metadata": {}, "items": [{"metadata": {"name": "old"}, "spec": {"podCIDR": "10.50.0.0/24"}}]}`
	r := cidrplan("allocate --pool 10.50.0.0/16 -", first)
	assert.Equal(t, exitBadInput, r.code)
	assert.Contains(t, r.stderr, "last page")
	assert.Regexp(t, `new +gets +10.50.1.0/24`, cidrplan("allocate --pool 10.50.0.0/16 -", first+last).stdout)
}

func TestAllocateKeepsClearOfACNIsBlocks(t *testing.T) {
	const cilium = "---\n{apiVersion: cilium.io/v2, kind: CiliumNode, metadata: {name: old}, spec: {ipam: {podCIDRs: [10.50.0.0/24]}}}"
	for _, old := range []string{"old", "old=10.50.0.0/24"} {
		r := cidrplan("allocate --pool 10.50.0.0/16 -", nodeList("new", old)+cilium)
		assert.Equal(t, exitOK, r.code)
		assert.Regexp(t, `new +gets +10.50.1.0/24`, r.stdout)
	}
}

func TestAllocateFailsIfAUseCouldNotBeRead(t *testing.T) {
	text := nodeList("new") + "---\npools: [{name: a, ranges: [10.50.0.0/16]}]\nreserved: ['${VPN}']"
	assert.Equal(t, exitProblems, cidrplan("allocate --pool 10.50.0.0/16 -", text).code)
	assert.Equal(t, exitOK, cidrplan("allocate --pool 10.50.0.0/16 --set VPN=10.50.0.0/24 -", text).code)

	for _, misspelled := range []string{
		"{apiVersion: v1, kind: Node, metadata: {name: old}, spec: {podCidr: 10.50.0.0/24}}",
		"pools: [{name: a, ranges: [10.50.0.0/16]}]\nreserve: [10.50.0.0/24]",
	} {
		assert.NotEqual(t, exitOK, cidrplan("allocate --pool 10.50.0.0/16 -", nodeList("new")+"---\n"+misspelled).code, misspelled)
	}

	inFolder(t, map[string]string{"new.yaml": nodeList("new"), "kustomization.yaml": "resources: [new.yaml, old.yaml]"})
	assert.Equal(t, exitProblems, cidrplan("allocate --pool 10.50.0.0/16 .", "").code)
}

func TestAllocateKeepsOutOfServicesAddresses(t *testing.T) {
	const node = "{apiVersion: v1, kind: Node, metadata: {name: a}}\n---\n"
	for _, fields := range []string{
		"spec: {clusterIP: 10.0.0.1}", "spec: {clusterIPs: ['fd00::1', 10.0.0.1]}", "spec: {loadBalancerIP: 10.0.0.1}",
		"status: {loadBalancer: {ingress: [{ip: 10.0.0.1, ipMode: Proxy}]}}",
	} {
		files := node + "{apiVersion: v1, kind: Service, metadata: {name: s}, " + fields + "}"
		r := decode[allocateReport](t, cidrplan("allocate --json --pool 10.0.0.0/16 -", files))
		assert.Equal(t, "10.0.1.0/24", r.Allocations[0].CIDRs.String(), fields)
		assert.Len(t, r.KeptOut, 1, fields)
	}
	files := node + "service-cidr: 10.0.0.0/24\n---\n{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {clusterIP: 10.0.0.1}}"
	assert.Len(t, decode[allocateReport](t, cidrplan("allocate --json --pool 10.0.0.0/16 -", files)).KeptOut, 1, "the range stands for its addresses")
}
