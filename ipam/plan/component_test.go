package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// Each probe is a small cluster that tells the components with some rule from
// those without it. Together they cover the columns of the component table that
// package plan reads.
func TestComponentRules(t *testing.T) {
	const p4, p6, s4, s6 = "10.32.0.0/16", "2001:db8::/56", "10.40.0.0/16", "2001:db8:1::/112"
	const kubeadmLike, k3sLike = "kubeadm kind cluster-api kubespray", "k3s rke2"
	type by = plan.Component
	for _, probe := range []struct {
		rule, finding, want string
		cluster             func(by) plan.Cluster
	}{
		{"a /29 of pods is too small", "error node-mask", kubeadmLike + " talos-network clustercidr eksctl", func(c by) plan.Cluster {
			return cluster(pods("10.32.0.0/29", c, 29))
		}},
		{"a /28 of pods is not", "error node-mask", "eksctl", func(c by) plan.Cluster { return cluster(pods("10.32.0.0/28", c, 28)) }},
		{"a /19 block is too large", "error node-mask", "calico", func(c by) plan.Cluster { return cluster(pods(p4, c, 19)) }},
		{"a /20 block is not", "error node-mask", "", func(c by) plan.Cluster { return cluster(pods(p4, c, 20)) }},
		{"an IPv4 gap of 17", "error node-mask", kubeadmLike + " talos-network", func(c by) plan.Cluster { return cluster(pods("10.0.0.0/8", c, 25)) }},
		{"an IPv4 gap of 16", "error node-mask", "", func(c by) plan.Cluster { return cluster(pods("10.0.0.0/8", c, 24)) }},
		{"an IPv6 gap of 17, with a tolerant allocator", "error node-mask", "talos-network cilium", func(c by) plan.Cluster {
			return plan.Cluster{Allocator: plan.Tolerant, Networks: nets(pods("fd00::/103", c, 120))}
		}},
		{"an IPv6 gap of 16", "error node-mask", "", func(c by) plan.Cluster { return cluster(pods("fd00::/104", c, 120)) }},
		{"a /29 of services is too small", "error service-size", kubeadmLike + " " + k3sLike + " talos talos-network eksctl", func(c by) plan.Cluster {
			return cluster(services("10.40.0.0/29", c))
		}},
		{"even with DNS set", "error service-size", kubeadmLike + " talos-network eksctl", func(c by) plan.Cluster {
			return plan.Cluster{DNS: addrs("10.40.0.2"), Networks: nets(services("10.40.0.0/29", c))}
		}},
		{"a /28 of services is not", "error service-size", "eksctl", func(c by) plan.Cluster { return cluster(services("10.40.0.0/28", c)) }},
		{"a /11 of services is too large", "error service-size", kubeadmLike + " talos-network openshift eksctl", func(c by) plan.Cluster {
			return plan.Cluster{Version: v1(34), Networks: nets(services("10.96.0.0/11", c))}
		}},
		{"a /12 of services is not", "error service-size", "", func(c by) plan.Cluster {
			return plan.Cluster{Version: v1(33), Networks: nets(services("10.96.0.0/12", c))}
		}},
		{"services only in RFC 1918", "error refused-value", "eksctl", func(c by) plan.Cluster { return cluster(services("100.64.0.0/16", c)) }},
		{"the same families", "error family-mismatch", k3sLike + " talos-network", func(c by) plan.Cluster {
			return cluster(pods(p4, c), pods(p6, c), services(s4, c))
		}},
		{"the same primary family", "error family-mismatch", k3sLike, func(c by) plan.Cluster {
			return cluster(pods(p6, c), pods(p4, c), services(s4, c), services(s6, c))
		}},
		{"node-ip in each family", "error family-mismatch", k3sLike, func(c by) plan.Cluster {
			return cluster(pods(p4, c), pods(p6, c), hosts("192.0.2.1", c))
		}},
		{"no IPv6 on Windows", "error windows-dual-stack", k3sLike, func(c by) plan.Cluster {
			return plan.Cluster{Networks: nets(pods(p6, c)), Nodes: nodes(plan.Node{OS: proxymode.Windows})}
		}},
		{"a /24 of services is not", "error service-size", "", func(c by) plan.Cluster { return cluster(services("10.40.0.0/24", c)) }},
		{"its own pools", "warning node-conflict", "calico cilium openshift", func(c by) plan.Cluster {
			return plan.Cluster{Networks: nets(pods(p4), pods(p4, c)), Nodes: nodes(node("a", "10.32.0.0/24"), node("b", "10.32.0.0/24"))}
		}},
		{"many blocks per node", "warning pod-capacity", "calico", func(c by) plan.Cluster {
			return plan.Cluster{ExpectedNodes: 2, Networks: nets(pods("10.32.0.0/24", c, 24))}
		}},
		{"it must cover podCIDRs", "error pod-range-mismatch", "flannel", func(c by) plan.Cluster { return cluster(pods(p4), pods("10.33.0.0/16", c)) }},
		{"lowest block first", "warning overlap-pod-node", "calico openshift", func(c by) plan.Cluster {
			return plan.Cluster{Networks: nets(pods(p4), pods(p4, c)), Nodes: nodes(node("a", "", "10.32.0.9"))}
		}},
		{"one kind of pool", "warning overlap-pod-loadbalancer", "cilium openshift", func(c by) plan.Cluster { return cluster(pods(p4), pods(p4, c), pool("10.32.9.0/24", c)) }},
		{"its pools may overlap", "warning overlap-loadbalancer-loadbalancer", "kube-vip", func(c by) plan.Cluster {
			return cluster(pool("192.0.2.0/28", c, "a"), pool("192.0.2.0/29", c, "b"))
		}},
		{"a disabled pool collides", "error overlap-loadbalancer-loadbalancer", "cilium", func(c by) plan.Cluster {
			disabled := pool("192.0.2.0/29", c, "b")
			disabled.Draining = true
			return cluster(pool("192.0.2.0/28", c, "a"), disabled)
		}},
		{"a bridge on each host", "warning overlap-vip-reserved", "docker", func(c by) plan.Cluster {
			return cluster(vip("172.17.0.9"), reserved("172.17.0.0/16", c))
		}},
	} {
		var got []string
		for _, c := range slices.Compact(slices.Clone(allComponents)) {
			if slices.Contains(summary(plan.Check(probe.cluster(c))), probe.finding) {
				got = append(got, string(c))
			}
		}
		assert.ElementsMatch(t, strings.Fields(probe.want), got, probe.rule)
	}
}

// Each row was tried on the real kube-apiserver of that release.
func TestFeatureGatesLiftTheLimitOnServices(t *testing.T) {
	const multi, noDualWrite = "MultiCIDRServiceAllocator", "DisableAllocatorDualWrite"
	type gates = map[string]bool
	for _, tc := range []struct {
		minor   int
		gates   gates
		refused bool
	}{
		{30, nil, true},
		{30, gates{multi: true}, false},
		{30, gates{"AllAlpha": true}, false},
		{31, gates{multi: true}, true},
		{31, gates{multi: true, noDualWrite: true}, false},
		{32, gates{multi: true}, true},
		{32, gates{multi: true, noDualWrite: true}, false},
		{33, nil, true},
		{33, gates{noDualWrite: true}, false},
		{33, gates{"AllBeta": true}, false},
		{34, nil, false},
		{34, gates{noDualWrite: false}, true},
	} {
		c := plan.Cluster{Version: v1(tc.minor), FeatureGates: tc.gates, Networks: nets(services("10.96.0.0/11", plan.KubeAPIServer))}
		assert.Equal(t, tc.refused, slices.Contains(summary(plan.Check(c)), "error service-size"), "%+v", tc)
	}
}

func TestDefaultBlockSizes(t *testing.T) {
	for c, want := range map[plan.Component]string{plan.Calico: "1024 262144", plan.Cilium: "256 65536"} {
		rows := cluster(pods("10.32.0.0/16", c), pods("fd00::/104", c)).Capacity()
		assert.Equal(t, want, fmt.Sprint(rows[0].Nodes, rows[1].Nodes), c)
	}
}

// In each list, a component takes precedence over all that follow it, whichever
// is written first and whichever range is lower.
func TestPrecedence(t *testing.T) {
	installers := []plan.Component{plan.Kubeadm, plan.Kind, plan.ClusterAPI, plan.K3s, plan.RKE2, plan.Talos, plan.TalosNetwork, plan.K0s, plan.Kops, plan.Kubespray}
	eachPair := func(order []plan.Component, check func(winner, loser plan.Component, a, b string)) {
		for i, winner := range order {
			for _, loser := range order[i+1:] {
				check(winner, loser, "10.32.0.0/16", "10.40.0.0/20")
				check(winner, loser, "10.40.0.0/20", "10.32.0.0/16")
			}
		}
	}
	for _, pool := range []plan.Component{plan.ClusterCIDR, plan.NodeIPAM} {
		order := slices.Concat([]plan.Component{pool, plan.KubeControllerManager, ""}, installers, []plan.Component{"antrea", plan.Flannel, plan.KubeProxy})
		eachPair(order, func(winner, loser plan.Component, a, b string) {
			assert.Equal(t, ranges(a), cluster(pods(b, loser), pods(a, winner)).IPAMConfig().Pools[0].Ranges, "%q over %q", winner, loser)
		})
	}
	order := slices.Concat([]plan.Component{plan.ServiceCIDR, plan.KubeAPIServer, ""}, installers, []plan.Component{"antrea", plan.KubeControllerManager, plan.Calico})
	eachPair(order, func(winner, loser plan.Component, a, b string) {
		got := cluster(services(b, loser), services(a, winner, "kubernetes")).Capacity()[0].Services
		assert.Equal(t, cidr.MustParseRange(a).Size().Int64()-2, got.Int64(), "%q over %q", winner, loser)
	})
	stated := cluster(pods("10.32.0.0/16", plan.K3s, byDefault), pods("10.40.0.0/16", plan.Component("weave")))
	assert.Equal(t, ranges("10.40.0.0/16"), stated.IPAMConfig().Pools[0].Ranges, "any statement over a default")
}
