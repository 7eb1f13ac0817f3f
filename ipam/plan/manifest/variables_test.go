package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

const (
	fluxHead = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"
	fromA    = "postBuild: {substituteFrom: [{kind: ConfigMap, name: a}]}"
	lan      = "192.0.2.16/28"
	otherLAN = "192.0.2.32/28"
)

func fluxKustomization(file, spec string) string {
	return "-- " + file + " --\n" + fluxHead + "metadata: {name: k, namespace: flux}\nspec: {" + spec + "}\n"
}

func settingsMap(file, name, data string) string {
	return "-- " + file + " --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {" + data + "}\n"
}

func poolOf(reference string) string {
	return "-- apps/pool.yaml --\n" + poolHead + "spec:\n  addresses: [\"" + reference + "\"]\n"
}

func TestFluxVariables(t *testing.T) {
	from := func(more string) string {
		return fluxKustomization("ks.yaml", "path: ./apps, postBuild: {substituteFrom: [{kind: ConfigMap, name: a}"+more+"]}")
	}
	const secret = "-- s.yaml --\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  "
	pool, withDefault := poolOf("${LB}"), poolOf("${LB:="+lan+"}")
	a, wrong, other := settingsMap("a.yaml", "a", "LB: "+lan), settingsMap("a.yaml", "a", "LB: "+otherLAN), settingsMap("a.yaml", "a", "X: x")
	checkPartials(t, []partial{
		{"a ConfigMap", from("") + a + pool, statedPool, ""},
		{"part of a value", from("") + settingsMap("a.yaml", "a", "NET: 192.0.2") + poolOf("${NET}.16/28"), statedPool, ""},
		{"a list", from("") + settingsMap("a.yaml", "a", "LB: '["+lan+"]'") + "-- apps/p.yaml --\n" + poolHead + "spec:\n  addresses: ${LB}", statedPool, ""},
		{"a switch", from("") + settingsMap("a.yaml", "a", "B: 'true'") + poolOf(lan) + "  autoAssign: ${B}", statedPool, ""},
		{"the last source wins", from(", {kind: ConfigMap, name: b}") + wrong + settingsMap("b.yaml", "b", "LB: "+lan) + pool, statedPool, ""},
		{"substitute wins", fluxKustomization("ks.yaml", "path: apps, postBuild: {substitute: {LB: "+lan+"}, substituteFrom: [{kind: ConfigMap, name: a}]}") + wrong + pool, statedPool, ""},
		{"an escape", from("") + a + poolOf("$${LB}"), "", "5"},
		{"no source sets it", from("") + other + pool, "", "5"},

		{"a default", from("") + other + withDefault, statedPool, ""},
		{"its other spellings", from("") + other + poolOf("${A:-192.0}.${B=2}.16/28"), statedPool, ""},
		{"one that Flux cannot parse", from("") + other + poolOf("${LB-"+lan+"}"), "", "5"},
		{"a default for an empty value", from("") + settingsMap("a.yaml", "a", "LB: ''") + withDefault, statedPool, ""},
		{"a value beats a default", from("") + a + poolOf("${LB:="+otherLAN+"}"), statedPool, ""},
		{"none without Flux", withDefault, "", "5"},
		{"none without any variable", fluxKustomization("ks.yaml", "path: apps, postBuild: {}") + withDefault, "", "5"},
		{"none if the ConfigMap is missing", from("") + withDefault, "", "5"},
		{"or a Secret is", from(", {kind: Secret, name: s}") + other + withDefault, "", "5"},

		{"a missing ConfigMap overrides", from(", {kind: ConfigMap, name: b}") + a + pool, "", "5"},
		{"an optional one may", from(", {kind: ConfigMap, name: b, optional: true}") + a + pool, statedPool, "5?"},
		{"so may a missing Secret", from(", {kind: Secret, name: s}") + a + pool, statedPool, "5?"},
		{"a Secret without the key does not", from(", {kind: Secret, name: s}") + a + pool + secret + "X: x", statedPool, ""},
		{"a Secret is not read", from(", {kind: Secret, name: s}") + a + pool + secret + "LB: " + otherLAN, "", "5"},
		{"another namespace", from("") + settingsMap("a.yaml", "a, namespace: b", "LB: "+lan) + pool, "", "5"},
		{"two ConfigMaps that differ", from("") + a + settingsMap("b.yaml", "a", "LB: "+otherLAN) + pool, "", "5"},
		{"two Kustomizations that do", from("") + a + pool + fluxKustomization("b.yaml", "path: apps, postBuild: {substitute: {LB: "+otherLAN+"}}"), "", "5"},

		{"another folder", fluxKustomization("ks.yaml", "path: infra, "+fromA) + "-- infra/x.yaml --\n" + a + pool, "", "5"},
		{"a base of that folder", fluxKustomization("ks.yaml", "path: infra, "+fromA) + a + pool +
			"-- infra/kustomization.yaml --\nresources: [../apps]\n-- apps/kustomization.yaml --\nresources: [pool.yaml]\n", statedPool, ""},
		{"a file that is not listed", from("") + a + pool + "-- apps/kustomization.yaml --\nresources: []\n", "", "5"},
		{"the root", fluxKustomization("c/ks.yaml", "path: ./, "+fromA) + a + pool, statedPool, ""},
		{"another repository's", fluxKustomization("c/ks.yaml", "sourceRef: {name: x}, "+fromA) + a + pool, "", "5"},
		{"a root above the files", fluxKustomization("ks.yaml", "path: ./kubernetes/apps, "+fromA) + a + pool, statedPool, ""},
		{"an object that opts out", from("") + a + strings.Replace(pool, "{name: p}", "{name: p, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}}", 1), "", "5"},
		{"a generated ConfigMap", from("") + pool + "-- v/kustomization.yaml --\nconfigMapGenerator: [{name: a, envs: [a.env]}]\n-- v/a.env --\nLB=" + lan + "\n", statedPool, ""},
		{"a patched one", from("") + pool + settingsMap("v/a.yaml", "a", "LB: "+otherLAN) +
			"-- v/kustomization.yaml --\nresources: [a.yaml]\npatches: [{target: {name: a}, patch: '[{op: replace, path: /data/LB, value: " + lan + "}]'}]\n", statedPool, ""},
		{"a postBuild is not inherited", fluxKustomization("ks.yaml", "path: c, "+fromA) + fluxKustomization("c/ks.yaml", "path: apps") + a + pool, "", "5"},
		{"but a patch adds one", fluxKustomization("ks.yaml", "path: c, patches: [{target: {kind: Kustomization}, patch: '{kind: Kustomization, spec: {"+fromA+"}}'}]") +
			fluxKustomization("c/ks.yaml", "path: apps") + a + pool, statedPool, ""},
	})
}

func TestTheGapOfAFluxVariableSaysWhatToDo(t *testing.T) {
	files := fluxKustomization("ks.yaml", "path: apps, "+fromA) + poolOf("${LB}")
	for more, want := range map[string]string{
		"":                                 `the ConfigMap "a", which is not among the files`,
		settingsMap("a.yaml", "a", "X: x"): "no source of Flux's postBuild sets it",
		settingsMap("a.yaml", "a", "LB: "+lan) + settingsMap("b.yaml", "a", "LB: "+otherLAN): "one value in a.yaml and another in b.yaml",
	} {
		c := discover(t, files+more)
		require.Len(t, c.Gaps, 1)
		assert.Contains(t, c.Gaps[0].Fix, want)
		assert.Equal(t, []string{"LB"}, c.Gaps[0].Variables)
	}
	assert.Equal(t, []string{"a.yaml", "apps/pool.yaml"}, discover(t, files+settingsMap("a.yaml", "a", "LB: "+lan)).Files)
}

func TestEachClusterHasItsOwnFluxVariables(t *testing.T) {
	text := poolOf("${LB}")
	for name, value := range map[string]string{"x": lan, "y": otherLAN} {
		text += fluxKustomization(name+"/ks.yaml", "path: apps, "+fromA) + settingsMap(name+"/a.yaml", "a", "LB: "+value)
	}
	inputs, err := manifest.Load(mapFS(text), manifest.Options{Paths: []string{"."}, Clusters: map[string][]string{"x": {"x"}, "y": {"y"}}})
	require.NoError(t, err)
	require.Len(t, inputs, 2)
	assert.Equal(t, "loadbalancer="+lan, networks(inputs[0].Cluster))
	assert.Equal(t, "loadbalancer="+otherLAN, networks(inputs[1].Cluster))
}

func TestAnAnsibleVariableThatNamesAnother(t *testing.T) {
	const (
		all       = "-- group_vars/all.yml --\n"
		others    = "-- group_vars/other.yml --\n"
		named     = all + "metallb_ip_range: '{{ lan }}'\n"
		templated = "-- roles/a/templates/pool.j2 --\n" + poolHead + "spec:\n  addresses:\n  - {{ lan }}\n"
	)
	checkPartials(t, []partial{
		{"in the same file", named + "lan: " + lan, statedPool, ""},
		{"a list in another", named + others + "lan: [" + lan + "]", statedPool, ""},
		{"a part of a part", named + "lan: '{{ net.start }}.16/28'\nnet: {start: 192.0.2}", statedPool, ""},
		{"with a default", all + "metallb_ip_range: \"{{ lan | default('x') }}\"\nlan: " + lan, statedPool, ""},
		{"in a template", templated + all + "lan: " + lan, statedPool, ""},
		{"over a role's default", templated + "-- roles/a/defaults/main.yml --\nlan: " + otherLAN + "\n-- hosts.yml --\nall:\n  vars: {lan: " + lan + "}", statedPool, ""},
		{"a config that was read", "-- roles/a/templates/c.j2 --\ncluster-init: true\n{{ k3s_server | to_nice_yaml }}\n" + all + "k3s_server: {cluster-cidr: 10.32.0.0/16}",
			statedPods + " " + k3sServices, ""},
		{"the template's own", templated + "{% set lan = x %}\n" + all + "lan: " + lan, "", "6"},
		{"not defined", named, "", "1"},
		{"defined in two ways", named + "lan: " + lan + "\n" + others + "lan: " + otherLAN, "", "1"},
		{"by a host", named + "lan: " + lan + "\n-- hosts.yml --\nall:\n  hosts: {a: {lan: " + otherLAN + "}}", "", "1"},
		{"a default that some host may get", all + "metallb_ip_range: \"{{ lan | default('x') }}\"\n" + others + "lan: " + lan, "", "1"},
		{"only a role's default", templated + "-- roles/a/defaults/main.yml --\nlan: " + lan, "", "6"},
		{"a role's default that some host may get", templated + "-- roles/a/defaults/main.yml --\nlan: " + otherLAN + "\n" + others + "lan: " + lan, "", "6"},
		{"a role's parameter", named + "lan: " + lan + "\n-- site.yml --\n- roles:\n  - role: a\n    lan: " + otherLAN, "", "1"},
		{"a task's result", named + "lan: " + lan + "\n-- site.yml --\n- command: a\n  register: lan", "", "1"},
		{"a fact in free form", named + "lan: " + lan + "\n-- site.yml --\n- set_fact: lan=" + otherLAN, "", "1"},
		{"a play's file", named + "lan: " + lan + "\n-- site.yml --\n- vars_files: [net.yml]\n-- net.yml --\nlan: " + otherLAN, "", "1"},
		{"flags from a variable", all + "more: --cluster-cidr 10.32.0.0/16\nextra_server_args: '--disable traefik {{ more }}'", statedPods + " " + k3sServices, ""},
		{"flags that are not known", all + "extra_server_args: '--disable-network-policy {{ more }}'", "", "1 1:pod 1:service"},
		{"a flag's value that is not", all + "extra_server_args: '--tls-san {{ name }}'", "pod=10.42.0.0/16,default " + k3sServices, ""},
		{"a config that is not", all + "k3s_server: '{{ a | combine(b) }}'", "", "1"},
		{"a filter", all + "metallb_ip_range: '{{ lan | ipsubnet(28, 1) }}'\nlan: 192.0.2.0/24", "", "1"},
		{"a cycle", named + "lan: '{{ metallb_ip_range }}'", "", "1"},
		{"a vault", named + "lan: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162", "", "1"},
		{"a VIP", all + "kube_vip_address: '{{ vip }}'", "", "1"},
		{"one host's address", all + "kube_vip_address: '{{ hostvars[first].ip }}'", "", "1?"},
		{"the stacks", all + "kube_pods_subnet: 10.32.0.0/16\nkube_network_plugin: flannel\nipv6_stack: '{{ a }}'", statedPods + " service=10.233.0.0/18,default", "3"},
		{"flags under a condition", all + "extra_server_args: '{% if a %}--cluster-cidr 10.32.0.0/16{% endif %}'", k3sServices, "1:pod"},
	})

	const pool = others + "calico_pool_cidr: '{{ kube_pods_subnet }}'\n" + all + "kube_network_plugin: calico\n"
	assert.NoError(t, plan.Verify(discover(t, pool+"kube_pods_subnet: 10.32.0.0/16")))
	assert.NoError(t, plan.Verify(discover(t, pool)))

	doubling := named + "lan: '{{ v0 }}'\n"
	for i := range 60 {
		doubling += fmt.Sprintf("v%d: ['{{ v%d }}', '{{ v%[2]d }}']\n", i, i+1)
	}
	assert.Error(t, plan.Verify(discover(t, doubling)))
}

func TestWhatATemplateMaySetIsNotReportedMissing(t *testing.T) {
	const flannel = "-- net-conf.json --\n{\"Network\": \"10.32.0.0/16\", \"Backend\": {\"Type\": \"vxlan\"}}\n"
	for _, text := range []string{
		jinja + kubeadmHead + "networking: {{ a | to_json }}\n" + flannel,
		jinja + kubeadmHead + "networking:\n  serviceSubnet: 10.40.0.0/16\n  {{ a | to_yaml }}\n" + flannel,
		jinja + kubeadmHead + "networking:\n{% if a %}\n  podSubnet: 10.32.0.0/16\n{% endif %}\n" + flannel,
		jinja + "cluster-cidr: 10.32.0.0/16,{{ v6 }}\nservice-cidr: 10.40.0.0/16,fd00::/112\n",
		jinja + "cluster-cidr: 10.32.0.0/16,fd01::/56\nservice-cidr: 10.40.0.0/16,{{ v6 }}\ncluster-dns: fd00::a\n",
	} {
		c := discover(t, text)
		assert.Empty(t, plan.Check(c), text)
		assert.Error(t, plan.Verify(c), text)
	}
}
