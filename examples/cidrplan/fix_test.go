package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
)

func TestFix(t *testing.T) {
	const head = "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n"
	for _, c := range []struct {
		config, patch string
		code          exitCode
		note          string
	}{
		{"mode: nftables", `{}`, exitOK, ""},
		{"mode: IPVS\nclusterCIDR: 10.42.0.0/16\nipvs: {strictARP: true, excludeCIDRs: [192.0.2.8-192.0.2.11]}", `{"mode": "ipvs", "ipvs": {"excludeCIDRs": ["192.0.2.8/30"]}}`, exitOK, ""},
		{"mode: iptables\nfeatureGates: {SupportIPVSProxyMode: true}", `{"featureGates": {"SupportIPVSProxyMode": null}}`, exitOK, ""},
		{"mode: IPTables\nclusterCIDR: bogus", `{"mode": "iptables"}`, exitProblems, "not fixed: <stdin>:4: error:"},
		{"mode: ipvs\nipvs: {excludeCIDRs: '192.0.2.1, 192.0.2.8/30', strictARP: 'true'}", `{"ipvs": {"excludeCIDRs": ["192.0.2.1/32", "192.0.2.8/30"], "strictARP": true}}`, exitOK, ""},
		{"mode: [iptables]\nclusterCIDR: [10.42.0.0/16, 'fd00::/56']\nnodePortAddresses: ''", `{"mode": "iptables", "clusterCIDR": "10.42.0.0/16,fd00::/56", "nodePortAddresses": null}`, exitOK, ""},
		{"mode: iptables\niptables: {masqueradeAll: 0, masqueradeBit: '14', syncPeriod: 30}", `{"iptables": {"masqueradeAll": false, "masqueradeBit": 14}}`, exitProblems, "iptables.syncPeriod"},
		{"mode: ipvs\nnodePortAddresses: ['']\nipvs: {excludeCIDRs: [192.0.2.8/30, null]}", `{"nodePortAddresses": null, "ipvs": {"excludeCIDRs": ["192.0.2.8/30"]}}`, exitOK, ""},
		{"mode: iptables\nclientConnection: {qps: '2.5'}\nhostnameOverride: no", `{"clientConnection": {"qps": 2.5}, "hostnameOverride": "no"}`, exitOK, ""},
		{"mode: iptables\nlogging: {options: {text: {splitStream: 'false'}}}", `{"logging": {"options": {"text": {"splitStream": false}}}}`, exitOK, ""},
		{"mode: iptables\nclientConnection: {qps: 0.5, burst: 1e1}\nlogging: {flushFrequency: 5000000000, options: {json: {infoBufferSize: '0'}}}", `{}`, exitOK, ""},
		{"mode: iptables\nconntrack: {min: 5000000000}", `{}`, exitProblems, "a whole number of 32 bits here ["},
		{"mode: iptables\nlogging: {flushFrequency: '5'}", `{}`, exitProblems, "logging.flushFrequency"},
		{"mode: iptables\nlogging: {vmodule: a}", `{}`, exitProblems, "logging.vmodule"},
		{"mode: iptables\nlogging: {vmodule: [{filePattern: a, verbosity: '3'}]}", `{}`, exitProblems, "logging.vmodule[0].verbosity"},
		{"mode: KernelSpace\nwinkernel: {networkName: a}", `{"mode": "kernelspace"}`, exitOK, "on windows"},
	} {
		r := cidrplan("fix --kubernetes-version 1.34 -", head+c.config)
		assert.Equal(t, c.code, r.code, c.config)
		assert.JSONEq(t, c.patch, r.stdout, c.config)
		assert.Contains(t, r.stderr, c.note, c.config)
	}
	assert.Contains(t, cidrplan("fix -", head+"mode: userspace").stderr, "pass --kubernetes-version")
}

func TestFixNeverPatchesAFieldThatWasNotRead(t *testing.T) {
	const vip = "{kind: Pod, spec: {containers: [{name: kube-vip, env: [{name: address, value: 192.0.2.200}, {name: lb_enable, value: 'true'}]}]}}\n---\nkind: KubeProxyConfiguration\n"
	for config, field := range map[string]string{
		"mode: ipvs\nipvs: {excludeCIDRs: ['${OTHER}/32', 10.9.0.0/24]}": "ipvs.excludeCIDRs",
		"mode: ipvs\nipvs: {excludeCIDRs: [{a: b}]}":                     "ipvs.excludeCIDRs",
		"mode: ipvs\nipvs: {excludeCIDRs: [10.9.0.0/24 and more]}":       "ipvs.excludeCIDRs",
		"mode: ipvs\nipvs: {excludeCIDRs: {a: b}}":                       "ipvs.excludeCIDRs",
		"mode: ipvs\nipvs: {{ section }}":                                "ipvs.excludeCIDRs",
		"mode: ipvs\nipvs: [a]":                                          "ipvs.excludeCIDRs",
		"mode: ${MODE}":                                                  "mode",
	} {
		version := map[string]string{"mode": "1.37", "ipvs.excludeCIDRs": "1.34"}[field]
		r := cidrplan("fix - --kubernetes-version "+version, vip+config)
		assert.Equal(t, exitProblems, r.code, config)
		assert.JSONEq(t, "{}", r.stdout, config)
		assert.Contains(t, r.stderr, "not patched: "+field, config)
	}
	assert.Equal(t, "unresolved-value", codesOf(t, "check -", vip+"mode: ipvs\nipvs: {excludeCIDRs: ['${OTHER}/32']}"), "the VIP may be in the list")
}

func TestAnUnknownFeatureGateIsNotPassedInSilence(t *testing.T) {
	const config = cleanConfig + "---\nkind: KubeProxyConfiguration\nmode: iptables\nfeatureGates: "
	const unknown, note = config + "{AllBeta: true, NoSuchGate: true}", `known here, not "NoSuchGate"`
	assert.Contains(t, cidrplan("fix - --kubernetes-version 1.34", unknown).stderr, note)
	if gaps := decode[fixReport](t, cidrplan("fix - --json --kubernetes-version 1.34", unknown)).Gaps; assert.Len(t, gaps, 1) {
		assert.Equal(t, plan.GapFeatureGate, gaps[0].Check)
	}
	r := cidrplan("check - --strict --kubernetes-version 1.34", unknown)
	assert.Equal(t, exitOK, r.code, "the gate may well exist")
	assert.Contains(t, r.stdout, note)
	assert.NotContains(t, r.stdout, "No problems found")
	assert.Contains(t, cidrplan("check - --kubernetes-version 1.34", config+"{NFTablesProxyMode: true}").stdout, "No problems found")
}

func TestFixListsEachProblemOnce(t *testing.T) {
	r := cidrplan("fix -", "kind: KubeProxyConfiguration\nmode: ipvs\nipvs: {excludeCIDRs: [{a: b}, {c: d}]}")
	assert.Equal(t, 2, strings.Count(r.stderr, "[refused-value]"))
}

func TestFixUsesTheOtherFiles(t *testing.T) {
	r := cidrplan("fix testdata/kube-vip", "")
	assert.Contains(t, r.stdout, `"192.0.2.200/32"`)
	assert.Contains(t, r.stdout, `"strictARP": true`)

	patches := decode[fixReport](t, cidrplan("fix --json testdata/windows", "")).Patches
	if assert.Len(t, patches, 2) {
		assert.Equal(t, "testdata/windows/kube-proxy-windows.yaml", patches[1].Source.File)
	}
}

func TestFixLeavesTheNetworkNameThatRKE2Gives(t *testing.T) {
	r := cidrplan("fix -", "cni: calico\n---\n{name: calico, type: calico, windows_use_single_network: true}")
	assert.Equal(t, exitProblems, r.code)
	assert.JSONEq(t, "{}", r.stdout)
	assert.Contains(t, r.stderr, `rename the CNI's network to "Calico"`)
}
