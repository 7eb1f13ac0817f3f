package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// Talos picks kube-proxy's mode by the version, so that is worked out on each call.
func ExampleCluster_Resolved() {
	c := plan.Cluster{ProxyInstaller: plan.Talos, Proxy: &proxymode.Config{}}
	for _, minor := range []int{30, 31} {
		c.Version = proxymode.Version{Major: 1, Minor: minor}
		fmt.Println(c.Version, c.Resolved().Proxy.Mode)
	}
	// Output:
	// 1.30 iptables
	// 1.31 nftables
}

func TestResolution(t *testing.T) { runCases(t, resolutionCases()) }

func resolutionCases() []checkCase {
	const p4, p6, conflict = "10.32.0.0/16", "fd00:32::/56", "error flag-conflict"
	type flags = plan.AllocatorFlags
	single, dual := nets(pods(p4, plan.Kubeadm)), nets(pods(p4, plan.Kubeadm), pods(p6, plan.Kubeadm))
	k0s := func(minor int) plan.Cluster {
		return plan.Cluster{Version: v1(minor), AllocatorFlags: flags{Installer: plan.K0s}, Networks: nets(pods(p4, plan.K0s), pods("fd00::/96", plan.K0s))}
	}
	cilium := plan.Plugin{Name: plan.Cilium, IPAM: plan.IPAMPodCIDRs, IPv4: plan.On, IPv6: plan.On}
	withoutIPv6 := cilium
	withoutIPv6.IPv6 = plan.Off
	operator := plan.Plugin{Name: plan.Calico, IPAM: plan.IPAMPools, Installing: true}
	outside := func(gaps ...plan.Gap) plan.Cluster {
		return plan.Cluster{Networks: single, Nodes: nodes(node("a", "10.33.0.0/24")), Gaps: gaps}
	}
	routes := cidr.MustParseDualStack
	return []checkCase{
		{"k0s' IPv6 mask in 1.33", k0s(33), "", ""},
		{"and in 1.34", k0s(34), "error node-mask", "/117"},

		{"allocation with no range", plan.Cluster{AllocatorFlags: flags{Allocate: true}}, conflict, "no pod range"},
		{"the generic mask", plan.Cluster{IPv4Bits: 25, AllocatorFlags: flags{Mask: true}, Networks: single}, "", ""},
		{"in a dual-stack cluster", plan.Cluster{IPv4Bits: 25, AllocatorFlags: flags{Mask: true}, Networks: dual}, conflict, "dual-stack"},
		{"beside a family's", plan.Cluster{IPv4Bits: 25, AllocatorFlags: flags{Mask: true, MaskIPv4: true}, Networks: single}, conflict, "together with"},
		{"the mask of an absent family", plan.Cluster{IPv6Bits: 80, AllocatorFlags: flags{MaskIPv6: true}, Networks: single}, conflict, "has no IPv6"},
		{"once it is zero", plan.Cluster{AllocatorFlags: flags{MaskIPv6: true}, Networks: single}, "", ""},
		{"k0s passes the generic mask", plan.Cluster{IPv4Bits: 25, AllocatorFlags: flags{Installer: plan.K0s, MaskIPv4: true}, Networks: single}, conflict, "which the installer passes"},
		{"Kubespray passes a family's", plan.Cluster{IPv4Bits: 25, AllocatorFlags: flags{Installer: plan.Kubespray, Mask: true}, Networks: single}, conflict, "use --node-cidr-mask-size-ipv4"},

		{"the CNI has both families", plan.Cluster{CNI: cilium, Networks: dual}, "", ""},
		{"it waits for one", plan.Cluster{CNI: cilium, Networks: single}, "warning family-mismatch", "waits for an IPv6 podCIDR"},
		{"on one node", plan.Cluster{CNI: cilium, Networks: dual, Nodes: nodes(node("a", "10.32.0.0/24"))}, "warning node-missing-family, warning node-missing-family", "no new pod starts"},
		{"it has IPv6 off", plan.Cluster{CNI: withoutIPv6, Networks: dual}, "warning family-mismatch", "pods get no IPv6"},
		{"and so has the cluster", plan.Cluster{CNI: withoutIPv6, Networks: single}, "", ""},
		{"a node's first address", plan.Cluster{NodeFamilies: []cidr.Family{cidr.IPv6}, Networks: nets(services("10.96.0.0/12"))}, "warning family-mismatch", "first address is IPv6"},

		{"an operator's pool", plan.Cluster{CNI: operator, Networks: append(single, pods(p4, plan.Calico))}, "", ""},
		{"outside the pod range", plan.Cluster{CNI: operator, Networks: append(single, pods("10.33.0.0/16", plan.Calico))}, "error pod-range-mismatch", "use a pool within 10.32.0.0/16"},
		{"with no pod range", plan.Cluster{CNI: operator, Networks: nets(services("10.96.0.0/12", plan.Kubeadm))}, "error pod-range-mismatch", "no podSubnet"},

		{"a node outside the range", outside(), "error node-foreign", ""},
		{"a copy of which was not read", outside(plan.Gap{Check: plan.GapUnresolvedValue, Role: plan.RolePod}), "error node-foreign", ""},
		{"a part of which was not", outside(plan.Gap{Check: plan.GapUnresolvedValue, Role: plan.RolePod, Partial: true}), "", ""},

		{"routes for the pod range", plan.Cluster{CloudRoutes: routes("10.32.0.0/12"), Networks: dual}, "", ""},
		{"for a part of it", plan.Cluster{CloudRoutes: routes("10.32.0.0/17"), Networks: dual}, "warning pod-range-mismatch", "--cluster-cidr to 10.32.0.0/16"},
		{"for another", plan.Cluster{CloudRoutes: routes("10.32.0.0/16,fd00:33::/56"), Networks: dual}, "warning pod-range-mismatch", "fd00:33::/56 does not cover"},
	}
}

func TestDefaultPoolsFollowThePodRange(t *testing.T) {
	pool := plan.DefaultPool{Family: cidr.IPv4, Pool: pods("192.168.0.0/16", plan.Calico, byDefault), FollowsPods: true, AvoidsHosts: true}
	for want, networks := range map[string][]plan.Network{
		"10.32.0.0/16":   nets(pods("10.32.0.0/16", plan.Kubeadm)),
		"192.168.0.0/16": nets(pods("10.32.0.0/16", plan.K3s)), // Calico reads only kubeadm's config.
		"172.16.0.0/16":  nets(hosts("192.168.1.10")),
		"10.50.0.0/16":   nets(pods("10.32.0.0/16", plan.Kubeadm), pods("10.50.0.0/16", plan.Calico)),
	} {
		var got []string
		for _, n := range (plan.Cluster{DefaultPools: []plan.DefaultPool{pool}, Networks: networks}).Resolved().Networks {
			if n.Component == plan.Calico {
				got = append(got, n.Range.String())
			}
		}
		assert.Equal(t, []string{want}, got)
	}
}

func TestAnUpgradeSeesTheInstallersNewDefaults(t *testing.T) {
	talos := plan.Cluster{Version: v1(30), ProxyInstaller: plan.Talos, Proxy: &proxyConfig{}, Nodes: nodes(plan.Node{Name: "a", Kernel: "5.10.0"})}
	assert.Empty(t, plan.Check(talos))
	assert.Equal(t, []string{"error kernel-too-old", "warning mode-unset"}, summary(plan.CheckUpgrade(talos, v1(31))))

	k0s := plan.Cluster{Version: v1(33), AllocatorFlags: plan.AllocatorFlags{Installer: plan.K0s}, Networks: nets(pods("fd00::/96", plan.K0s))}
	assert.Equal(t, []string{"error node-mask"}, summary(plan.CheckUpgrade(k0s, v1(34))))
}
