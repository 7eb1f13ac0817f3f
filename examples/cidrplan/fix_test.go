package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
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
		{"mode: KernelSpace\nwinkernel: {networkName: a}", `{"mode": "kernelspace"}`, exitOK, "on windows"},
	} {
		r := cidrplan("fix --kubernetes-version 1.34 -", head+c.config)
		assert.Equal(t, c.code, r.code, c.config)
		assert.JSONEq(t, c.patch, r.stdout, c.config)
		assert.Contains(t, r.stderr, c.note, c.config)
	}
	assert.Contains(t, cidrplan("fix -", head+"mode: userspace").stderr, "pass --kubernetes-version")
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
