package main

import (
	"fmt"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// An installer is a tool for which design writes configuration.
type installer struct {
	name, heading string
	snippet       func(plan.Cluster) string
}

var installers = []installer{
	{"kubeadm", "For kubeadm, in the file given to kubeadm init --config", kubeadmSnippet},
	{"k3s", "For k3s, in /etc/rancher/k3s/config.yaml", k3sSnippet},
	{"talos", "For Talos, in a patch given to talosctl gen config --config-patch", talosSnippet},
}

// kubeadmSnippet writes a design as kubeadm's documents. Every value is an
// address or a number, so none needs escaping.
func kubeadmSnippet(c plan.Cluster) string {
	var masks strings.Builder
	for _, m := range maskFlags(c) {
		fmt.Fprintf(&masks, "    - name: %s\n      value: \"%d\"\n", m.name, m.bits)
	}
	return fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
networking:
  podSubnet: %q
  serviceSubnet: %q
controllerManager:
  extraArgs:
%s---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: %d
`, rangesFor(c, plan.RolePod), rangesFor(c, plan.RoleService), &masks, c.PodsPerNode)
}

// k3sSnippet writes a design as a k3s server's config.yaml.
func k3sSnippet(c plan.Cluster) string {
	var masks strings.Builder
	for _, m := range maskFlags(c) {
		fmt.Fprintf(&masks, "  - %s=%d\n", m.name, m.bits)
	}
	return fmt.Sprintf(`cluster-cidr: %q
service-cidr: %q
cluster-dns: %q
kube-controller-manager-arg:
%skubelet-arg:
  - max-pods=%d
`, rangesFor(c, plan.RolePod), rangesFor(c, plan.RoleService), phrase.Commas(c.DNS), &masks, c.PodsPerNode)
}

// talosSnippet writes a design as a patch to a machine config. Talos 1.14 accepts
// these fields, but not beside the documents that it generates in their place.
func talosSnippet(c plan.Cluster) string {
	var masks strings.Builder
	for _, m := range maskFlags(c) {
		fmt.Fprintf(&masks, "      %s: \"%d\"\n", m.name, m.bits)
	}
	return fmt.Sprintf(`# With talosctl 1.14 or later, generate the config with --talos-version v1.13.
cluster:
  network:
    podSubnets: %s
    serviceSubnets: %s
  controllerManager:
    extraArgs:
%smachine:
  kubelet:
    extraConfig:
      maxPods: %d
`, flowList(rangesOf(c, plan.RolePod)), flowList(rangesOf(c, plan.RoleService)), &masks, c.PodsPerNode)
}

type maskFlag struct {
	name string
	bits int
}

// maskFlags returns kube-controller-manager's mask flags. It rejects one for an
// IP family that has no pod range.
func maskFlags(c plan.Cluster) []maskFlag {
	bits := map[cidr.Family]int{cidr.IPv4: c.IPv4Bits, cidr.IPv6: c.IPv6Bits}
	var flags []maskFlag
	for _, n := range c.Networks {
		if f := n.Range.Family(); n.Role == plan.RolePod {
			flags = append(flags, maskFlag{"node-cidr-mask-size-" + strings.ToLower(f.String()), bits[f]})
		}
	}
	return flags
}

func rangesFor(c plan.Cluster, role plan.Role) string { return phrase.Commas(rangesOf(c, role)) }

func rangesOf(c plan.Cluster, role plan.Role) []cidr.Range {
	var ranges []cidr.Range
	for _, n := range c.Networks {
		if n.Role == role {
			ranges = append(ranges, n.Range)
		}
	}
	return ranges
}

func flowList(ranges []cidr.Range) string {
	return `["` + strings.ReplaceAll(phrase.Commas(ranges), ",", `", "`) + `"]`
}
