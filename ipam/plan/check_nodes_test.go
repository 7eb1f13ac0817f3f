package plan_test

import (
	"testing"

	"example.com/cidrplan/ipam/plan"
)

func TestNodes(t *testing.T) { runCases(t, nodeCases()) }

func nodeCases() []checkCase {
	p4, p6 := pods("10.32.0.0/16"), pods("2001:db8::/56")
	mixed := nodes(node("a", "10.16.3.0/24"), node("b", "10.32.0.0/24"), plan.Node{Name: "c", Unreadable: true})
	inside, dual := nodes(node("a", "10.32.0.0/24")), nodes(node("a", "10.32.0.0/24,2001:db8::/64"))
	flannel := func(r string) plan.Network { return pods(r, plan.Flannel) }
	waiting, pooled := nodes(node("a", "10.32.0.0/24"), node("b", "")), nets(pods("10.32.0.0/16", plan.NodeIPAM), flannel("10.32.0.0/16"))
	return []checkCase{
		{"foreign node", plan.Cluster{Networks: nets(p4), Nodes: mixed}, "error node-foreign", `node "a" (10.16.3.0/24)|exits`},
		{"foreign node, tolerated", plan.Cluster{Allocator: plan.Tolerant, Networks: nets(p4), Nodes: mixed}, "info node-foreign", ""},
		{"foreign node, no allocator", plan.Cluster{Allocator: plan.CNI, Networks: nets(p4), Nodes: mixed}, "", ""},
		{"foreign node beside Calico", plan.Cluster{Networks: nets(p4, pods("10.16.0.0/16", plan.Calico)), Nodes: mixed}, "error node-foreign", ""},
		{"node in a draining pool", plan.Cluster{Allocator: plan.Tolerant, Networks: nets(p4, pods("10.16.0.0/16", draining)), Nodes: mixed}, "", ""},
		{"no range known", plan.Cluster{Nodes: mixed}, "", ""},
		{"the flag overrides the installer", plan.Cluster{Networks: nets(pods("10.9.0.0/16", plan.Kubeadm), pods("10.32.0.0/16", plan.KubeControllerManager)), Nodes: inside}, "warning contradiction", "10.32.0.0/16 (kube-controller-manager), which overrides"},
		{"matched by position", plan.Cluster{Networks: nets(p6, p4), Nodes: inside}, "error node-foreign, warning node-missing-family", "put the IPv4 range first"},
		{"matched by family", plan.Cluster{Allocator: plan.Tolerant, Networks: nets(p6, p4), Nodes: dual}, "", ""},

		{"a family short", plan.Cluster{Networks: nets(p4, p6), Nodes: inside}, "warning node-missing-family", "no IPv6 block"},
		{"a family short, with a bundled Canal", plan.Cluster{CNI: plan.Plugin{Name: plan.Canal, Manager: plan.RKE2}, Networks: nets(p4, p6), Nodes: inside},
			"error node-missing-family", "Flannel exits there"},
		{"both families", plan.Cluster{Networks: nets(p4, p6), Nodes: append(nodes(node("b", "")), dual...)}, "", ""},
		{"a single-stack pool", plan.Cluster{Networks: nets(pods("10.32.0.0/16", plan.ClusterCIDR, "a"), pods("2001:db8::/56", plan.ClusterCIDR, "b")), Nodes: inside}, "", ""},

		{"one block twice", plan.Cluster{Nodes: nodes(node("a", "10.32.0.0/24"), node("b", "10.32.0.0/24"))}, "error node-conflict", `"a" (10.32.0.0/24) and "b"`},
		{"mixed sizes", plan.Cluster{Nodes: nodes(node("a", "10.32.0.0/27"), node("b", "10.32.0.32/27"), node("c", "10.32.0.0/24"))}, "error node-conflict", "3 nodes"},
		{"only IPv6 is shared", plan.Cluster{Nodes: append(nodes(node("b", "10.32.1.0/24,2001:db8::/64")), dual...)}, "error node-conflict", ""},
		{"shared, but ignored", plan.Cluster{Networks: nets(p4, pods("10.32.0.0/16", plan.Calico)), Nodes: append(nodes(node("b", "10.32.0.0/24")), inside...)}, "warning node-conflict", ""},
		{"neighbors", plan.Cluster{Nodes: nodes(node("a", "10.32.0.0/24"), node("b", "10.32.1.0/24"))}, "", ""},
		{"one node listed twice", plan.Cluster{Nodes: nodes(inside[0], inside[0])}, "", ""},

		{"stock Flannel, other range", cluster(p4, flannel("10.244.0.0/16")), "error pod-range-mismatch", "Network to 10.32.0.0/16"},
		{"Flannel misses a node", plan.Cluster{Networks: nets(flannel("10.32.0.0/16")), Nodes: mixed}, "error pod-range-mismatch", `node "a"|10.0.0.0/10`},
		{"Flannel covers half", plan.Cluster{Networks: nets(p4, flannel("10.32.0.0/17")), Nodes: inside}, "warning pod-range-mismatch", ""},
		{"Flannel of the other family", cluster(p6, flannel("10.244.0.0/16")), "error pod-range-mismatch", "an IPv6 network"},
		{"Flannel's IPv6 differs", cluster(p4, p6, flannel("10.32.0.0/16"), flannel("fd00::/56")), "error pod-range-mismatch", "IPv6Network to 2001:db8::/56"},
		{"Flannel with no allocator", plan.Cluster{Allocator: plan.CNI, Networks: nets(flannel("10.32.0.0/16"))}, "warning pod-range-mismatch", "the pod range 10.32.0.0/16"},
		{"Flannel with blocks from elsewhere", plan.Cluster{Allocator: plan.CNI, Networks: nets(flannel("10.32.0.0/16")), Nodes: inside}, "", ""},
		{"Flannel, and nodes prove that nothing assigns blocks", plan.Cluster{Allocator: plan.CNI, Networks: nets(flannel("10.32.0.0/16")), Nodes: nodes(node("a", ""))},
			"error pod-range-mismatch", `as on node "a"`},
		{"one node proves it, between two allocators", plan.Cluster{Allocator: plan.CNI, Networks: nets(p4, flannel("10.32.0.0/15")), Nodes: waiting},
			"error pod-range-mismatch", `as on node "b"|go on with its steps|the pod range 10.32.0.0/16`},
		{"nodeipam's pools, and no nodeipam", plan.Cluster{ControllerManagerIPAM: new(bool), Networks: pooled, Nodes: waiting}, "error pod-range-mismatch", "start nodeipam"},
		{"nodeipam has no ready pod", plan.Cluster{Running: map[plan.Component]bool{plan.NodeIPAM: false}, Networks: pooled, Nodes: waiting},
			"error pod-range-mismatch", "start nodeipam"},
		{"nodeipam runs", plan.Cluster{ControllerManagerIPAM: new(bool), Running: map[plan.Component]bool{plan.NodeIPAM: true}, Networks: pooled, Nodes: waiting}, "", ""},
		{"its pools alone say nothing of that", plan.Cluster{Networks: pooled, Nodes: waiting}, "", ""},
		{"no node waits for it", plan.Cluster{ControllerManagerIPAM: new(bool), Networks: pooled, Nodes: inside}, "", ""},
		{"Flannel is widened over the Services", plan.Cluster{Networks: nets(p4, flannel("10.32.0.0/11"), services("10.43.0.0/16")), Nodes: inside}, "", ""},
		{"a cover that takes in other addresses", plan.Cluster{Allocator: plan.Tolerant, Networks: nets(pods("10.50.0.0/16"), flannel("10.32.0.0/16")), Nodes: inside},
			"error pod-range-mismatch, info node-foreign", "Network to 10.32.0.0/11, if pods need no host in that"},
		{"dual-stack Flannel, single-stack node", plan.Cluster{Networks: nets(p4, p6, flannel("10.32.0.0/16"), flannel("2001:db8::/56")), Nodes: inside},
			"error pod-range-mismatch, warning node-missing-family", `none on node "a"|turn IPv6 off in Flannel until`},
		{"dual-stack Flannel, single-stack range", cluster(p4, flannel("10.32.0.0/16"), flannel("2001:db8::/56")), "error pod-range-mismatch", "migrate --to 10.32.0.0/16,2001:db8::/56"},
		{"single-stack Flannel, dual-stack node", plan.Cluster{Networks: nets(p4, p6, flannel("10.32.0.0/16")), Nodes: dual}, "", ""},
		{"only 0.0.0.0/0 covers range and blocks", plan.Cluster{Allocator: plan.Tolerant, Networks: nets(pods("172.20.0.0/16"), flannel("10.32.0.0/16")), Nodes: inside},
			"error pod-range-mismatch, info node-foreign", "Network to 172.20.0.0/16, and re-create"},
		{"only 0.0.0.0/0 covers the blocks", plan.Cluster{Networks: nets(flannel("10.32.0.0/16")), Nodes: append(nodes(node("b", "192.168.0.0/24")), inside...)},
			"error pod-range-mismatch", "no private network covers all"},
		{"Flannel is wider", plan.Cluster{Networks: nets(p4, flannel("10.32.0.0/12")), Nodes: inside}, "", ""},
	}
}
