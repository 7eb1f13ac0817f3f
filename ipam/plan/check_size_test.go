package plan_test

import (
	"testing"

	"example.com/cidrplan/ipam/plan"
)

func TestFamilies(t *testing.T) { runCases(t, familyCases()) }

func familyCases() []checkCase {
	const p4, p6, s4, s6 = "10.32.0.0/16", "2001:db8::/56", "10.40.0.0/16", "2001:db8:1::/112"
	k3s, talos := plan.K3s, plan.TalosNetwork
	return []checkCase{
		{"dual-stack", cluster(pods(p4), pods(p6), services(s4), services(s6), hosts("192.0.2.10", advertised)), "", ""},
		{"no shared family", cluster(pods(p4, plan.Source{Field: "cluster-cidr"}), services(s6, plan.Source{Field: "service-cidr"})), "error family-mismatch", "(cluster-cidr)|(service-cidr)|an IPv4 service range, such as 10.192.0.0/16"},
		{"advertise address", cluster(services(s6), services(s4), hosts("192.0.2.10", advertised)), "error family-mismatch", "primary family is IPv6"},
		{"a node address of the other family", cluster(services(s6), services(s4), hosts("192.0.2.10")), "", ""},
		{"order", cluster(pods(p6), pods(p4), services(s4), services(s6)), "warning family-mismatch", "put the IPv4 range first"},
		{"order on k3s", cluster(pods(p6, k3s), pods(p4, k3s), services(s4, k3s), services(s6, k3s)), "error family-mismatch", "k3s refuses"},
		{"order on Talos", cluster(pods(p6, talos), pods(p4, talos), services(s4, talos), services(s6, talos)), "warning family-mismatch", ""},
		{"single-stack services", cluster(pods(p4), pods(p6), services(s4)), "warning family-mismatch", "add an IPv6 service range, such as fd00:10::/112"},
		{"single-stack pods", cluster(pods(p4), services(s4), services(s6)), "warning family-mismatch", "no endpoints"},
		{"counts on RKE2", cluster(pods(p4, plan.RKE2), services(s4, plan.RKE2), services(s6, plan.RKE2)), "error family-mismatch", ""},
		{"counts on Talos", cluster(pods(p4, talos), pods(p6, talos), services(s4, talos)), "error family-mismatch", ""},
		{"pools have no order", cluster(pods("2001:db8::/104", plan.Cilium), pods(p4, plan.Cilium), services(s6), services(s4)), "", ""},
		{"CNI of the other family", cluster(pods(p6), pods(p4, plan.Calico), services(s6)), "error family-mismatch", "calico"},
		{"the flag overrides the installer", cluster(pods(p4), services(s6, plan.Kubeadm), services(s4, plan.KubeAPIServer)), "warning contradiction", ""},
		{"only a further ServiceCIDR is known", cluster(pods(p4), services(s6, plan.ServiceCIDR, "more")), "", ""},
		{"node-ip a family short", cluster(pods(p4, k3s), pods(p6, k3s), hosts("192.0.2.10", k3s)), "error family-mismatch", "IPv6 address to its node-ip"},
		{"node-ip of both", cluster(pods(p4, k3s), pods(p6, k3s), hosts("192.0.2.10", k3s), hosts("2001:db8:9::1", k3s)), "", ""},
		{"external address a family short", cluster(pods(p4, k3s), pods(p6, k3s), hosts("192.0.2.10")), "", ""},

		{"two pod ranges", cluster(pods(p4), pods("10.33.0.0/16")), "error refused-value", "tolerant allocator"},
		{"two pools", plan.Cluster{Allocator: plan.Tolerant, Networks: nets(pods(p4), pods("10.33.0.0/16"))}, "", ""},
		{"two ClusterCIDRs", cluster(pods(p4, plan.ClusterCIDR), pods("10.33.0.0/16", plan.ClusterCIDR)), "", ""},
		{"two service ranges of no component", cluster(services(s4), services("10.41.0.0/16")), "", ""},
		{"pod range is no CIDR", cluster(pods("10.32.0.0-10.32.2.255")), "error refused-value", "not a CIDR"},
	}
}

func TestSizes(t *testing.T) { runCases(t, sizeCases()) }

func sizeCases() []checkCase {
	return []checkCase{
		{"range smaller than a block", cluster(pods("10.32.0.0/25")), "error node-mask", "is a /25|/24 block|widen the range to 10.32.0.0/16"},
		{"range of one block", cluster(pods("10.32.0.0/24")), "", ""},
		{"IPv6 gap", plan.Cluster{IPv6Bits: 96, Networks: nets(pods("2001:db8:0:1::/64"))}, "error node-mask", "32 bits|more than 16|2001:db8:0:1::/80"},
		{"IPv6 gap under a tolerant allocator", plan.Cluster{IPv6Bits: 96, Allocator: plan.Tolerant, Networks: nets(pods("2001:db8:0:1::/64"))}, "", ""},
		{"mask beyond the family", plan.Cluster{IPv4Bits: 33, Networks: nets(pods("10.32.0.0/24"))}, "error node-mask", "/1 to /32"},
		{"no address for a pod", plan.Cluster{IPv4Bits: 31, Networks: nets(pods("10.32.0.0/16"))}, "error node-mask", "no address"},
		{"one address for a pod", plan.Cluster{IPv4Bits: 30, Networks: nets(pods("10.32.0.0/16"))}, "", ""},
		{"no blocks are cut", plan.Cluster{Allocator: plan.CNI, Networks: nets(pods("10.32.0.0/25", plan.Kubeadm))}, "", ""},
		{"Calico block too large", cluster(pods("10.32.0.0/16", plan.Calico, 19)), "error node-mask", "/20 to /32"},
		{"Calico pool below its default block", cluster(pods("10.32.0.0/27", plan.Calico)), "error node-mask", "/26"},
		{"Calico pool of one block", cluster(pods("10.32.0.0/29", plan.Calico, 29), pods("10.33.0.0/24", plan.Calico, 32)), "", ""},
		{"Cilium's default IPv6 mask", cluster(pods("fd01::/48", plan.Cilium)), "error node-mask", "/120"},
		{"Cilium's defaults", cluster(pods("fd00::/104", plan.Cilium), pods("10.0.0.0/8", plan.Cilium, 26)), "", ""},
		{"ClusterCIDR with 3 host bits", cluster(pods("10.32.0.0/16", plan.ClusterCIDR, 29)), "error node-mask", ""},
		{"ClusterCIDRs share a range", cluster(pods("10.32.0.0/16", plan.ClusterCIDR, 28, "a"), pods("10.32.0.0/16", plan.ClusterCIDR, 24, "b")), "", ""},
		{"IPv4 gap on Talos", plan.Cluster{IPv4Bits: 25, Networks: nets(pods("10.0.0.0/8", plan.TalosNetwork))}, "error node-mask", "talos refuses"},
		{"IPv4 gap in Talos' older config", plan.Cluster{IPv4Bits: 25, Networks: nets(pods("10.0.0.0/8", plan.Talos))}, "", ""},

		{"services too large", cluster(services("10.96.0.0/11", plan.Kind)), "error service-size", "kubeadm refuses|narrow it to 10.96.0.0/12"},
		{"services too small", cluster(services("10.96.0.0/30")), "error service-size", "/29"},
		{"services outside what EKS takes", cluster(services("100.64.0.0/16", plan.Eksctl)), "error refused-value", "EKS refuses|such as 10.192.0.0/16"},
		{"a fix stays within that", cluster(services("10.100.0.0/16", plan.Eksctl), reserved("10.0.0.0/8"), reserved("172.16.0.0/12")), "error overlap-service-reserved", "such as 192.168.0.0/16"},
		{"no tenth address", cluster(services("10.40.7.192/29", plan.K3s)), "error service-size", "tenth"},
		{"DNS is set", plan.Cluster{Networks: nets(services("10.40.7.192/29", plan.K3s)), DNS: addrs("10.40.7.194")}, "", ""},
		{"a /64 of services, version unknown", cluster(services("2001:db8:0:1::/64")), "", ""},

		{"too few blocks", plan.Cluster{ExpectedNodes: 3, Networks: nets(pods("10.32.0.0/23"))}, "error pod-capacity", "room for 2|widen the range to 10.32.0.0/22|node mask of /25"},
		{"an overlap takes all blocks", plan.Cluster{ExpectedNodes: 3, Networks: nets(pods("10.100.0.0/16"), services("10.96.0.0/12"))}, "error overlap-pod-service", ""},
		{"an overlap takes some", plan.Cluster{ExpectedNodes: 4, Networks: nets(pods("10.32.0.0/22"), services("10.32.1.128/25"))}, "error pod-capacity, warning overlap-pod-service", "room for 3"},
		{"just enough blocks", plan.Cluster{ExpectedNodes: 2, Networks: nets(pods("10.32.0.0/23"))}, "", ""},
		{"IPv6 runs out first", plan.Cluster{ExpectedNodes: 3, Networks: nets(pods("10.32.0.0/16"), pods("2001:db8::/63"))}, "error pod-capacity", "use a /62"},
		{"a node waits", plan.Cluster{Networks: nets(pods("10.32.0.0/23")), Nodes: nodes(node("a", "10.32.0.0/26"), node("b", "10.32.1.0/24"), node("c", ""))}, "error pod-capacity", "room for 0"},
		{"an unreadable node does not wait", plan.Cluster{Networks: nets(pods("10.32.0.0/24")), Nodes: nodes(node("a", "10.32.0.0/24"), plan.Node{Name: "b", Unreadable: true})}, "", ""},
		{"several pools", plan.Cluster{ExpectedNodes: 4, Allocator: plan.Tolerant, Networks: nets(pods("10.32.0.0/23"), pods("10.33.0.0/24"), pods("10.34.0.0/16", draining))}, "error pod-capacity", "room for 3"},
		{"blocks that the CNI ignores", plan.Cluster{ExpectedNodes: 3, Networks: nets(pods("10.32.0.0/23"), pods("10.32.0.0/23", plan.Calico))}, "warning pod-capacity", "ignores"},
		{"Cilium runs out", plan.Cluster{ExpectedNodes: 3, Networks: nets(pods("10.32.0.0/23", plan.Cilium))}, "error pod-capacity", ""},
		{"Calico borrows", plan.Cluster{ExpectedNodes: 5, Networks: nets(pods("10.32.0.0/24", plan.Calico))}, "warning pod-capacity", "borrow"},
		{"Calico runs out", plan.Cluster{ExpectedNodes: 3, PodsPerNode: 110, Networks: nets(pods("10.32.0.0/24", plan.Calico))}, "error pod-capacity", "256 addresses|widen the range to 10.32.0.0/23"},
		{"Calico's block is no limit", plan.Cluster{ExpectedNodes: 3, PodsPerNode: 110, Networks: nets(pods("10.32.0.0/16", plan.Calico))}, "", ""},
		{"too many pods", plan.Cluster{IPv4Bits: 26, PodsPerNode: 110, Networks: nets(pods("10.32.0.0/16"))}, "error pod-capacity", "64 addresses|node mask of /25"},
		{"barely too many pods", plan.Cluster{PodsPerNode: 254, Networks: nets(pods("10.32.0.0/16"))}, "warning pod-capacity", "lower maxPods to 253"},
		{"as many pods as fit", plan.Cluster{PodsPerNode: 253, Networks: nets(pods("10.32.0.0/16"), pods("fd00::/56"))}, "", ""},
	}
}
