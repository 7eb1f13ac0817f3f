package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

func TestOverlaps(t *testing.T) { runCases(t, overlapCases()) }

func overlapCases() []checkCase {
	pod16, cilium := pods("10.32.0.0/16"), pods("10.0.0.0/8", plan.Cilium, byDefault)
	svc := services("10.96.0.0/12")
	return []checkCase{
		{"side by side", cluster(pod16, services("10.33.0.0/16"), hosts("10.31.255.255"), pool("10.34.0.0/24"), vip("10.34.1.0"), reserved("10.35.0.0/16")), "", ""},
		{"equal pod and service", cluster(pod16, services("10.32.0.0/16")), "error overlap-pod-service", "such as 10.192.0.0/16"},
		{"service skipped", cluster(pod16, services("10.32.128.0/20")), "warning overlap-pod-service", "240 of 256 blocks"},
		{"service skipped by a tolerant allocator", plan.Cluster{Allocator: plan.Tolerant, Networks: nets(pod16, services("10.32.128.0/20", plan.ServiceCIDR))}, "warning overlap-pod-service", "240 of 256"},
		{"further ServiceCIDR is not skipped", cluster(pod16, svc, services("10.32.128.0/20", plan.ServiceCIDR, "more")), "error overlap-pod-service", ""},
		{"controller manager is not told", cluster(pods("10.32.0.0/16", plan.KubeControllerManager), services("10.32.128.0/20", plan.KubeAPIServer)), "error overlap-pod-service", ""},
		{"controller manager is told", cluster(pods("10.32.0.0/16", plan.KubeControllerManager), services("10.32.128.0/20", plan.KubeAPIServer), services("10.32.128.0/20", plan.KubeControllerManager)), "warning overlap-pod-service", ""},
		{"pods inside services", cluster(pods("10.32.0.0/24"), services("10.32.0.0/21")), "error overlap-pod-service", "0 blocks"},
		{"service spoils the only block", cluster(pods("10.32.0.0/24"), services("10.32.0.0/26")), "error overlap-pod-service", "0 blocks"},
		{"block already in the service range", plan.Cluster{Networks: nets(pod16, services("10.32.128.0/20")), Nodes: nodes(node("a", "10.32.129.0/24"))}, "error overlap-pod-service", "already hold"},
		{"IPv6", cluster(pods("fd00:1::/64"), services("fd00:1::/112")), "error overlap-pod-service", "fd00:10::/64"},
		{"restated ranges give one finding", cluster(pods("10.100.0.0/16", plan.Kubeadm), pods("10.100.0.0/16", plan.Flannel), pods("10.100.0.0/16", plan.KubeProxy), services("10.96.0.0/12", plan.Kubeadm, byDefault), services("10.96.0.0/12", plan.Calico)), "error overlap-pod-service", "(kubeadm)"},
		{"same role", cluster(pod16, pod16, pods("10.32.0.0/18"), svc, services("10.96.0.0/16", plan.ServiceCIDR)), "", ""},

		{"CNI pool covers services", cluster(cilium, svc), "warning overlap-pod-service", "cilium default|such as 100.64.0.0/10"},
		{"CNI pool covers nodes", plan.Cluster{Networks: nets(cilium), Nodes: nodes(node("a", "", "10.1.0.5"))}, "warning overlap-pod-node", ""},
		{"CNI's block collides", plan.Cluster{Allocator: plan.CNI, Networks: nets(cilium, svc), Nodes: nodes(node("a", "10.96.1.0/24"))}, "error overlap-pod-service", ""},
		{"CNI pool inside services", cluster(pods("10.100.0.0/16", plan.Calico), svc), "error overlap-pod-service", ""},
		{"ignored block is no collision", plan.Cluster{Networks: nets(pods("192.168.0.0/16"), pods("192.168.0.0/16", plan.Calico)), Nodes: nodes(node("a", "192.168.1.0/24", "192.168.1.5"))}, "warning overlap-pod-node", ""},
		{"disabled pool marks an outside network", cluster(pods("192.0.2.0/24", plan.Calico, draining), hosts("192.0.2.0/24")), "", ""},
		{"overridden range", cluster(pods("10.100.0.0/16", plan.Kubeadm), pods("10.32.0.0/16", plan.KubeControllerManager), svc), "warning contradiction, warning overlap-pod-service", "elsewhere"},
		{"wide clusterCIDR and services", cluster(pod16, pods("10.0.0.0/8", plan.KubeProxy), svc), "", ""},
		{"wide clusterCIDR and nodes", cluster(pod16, pods("10.0.0.0/8", plan.KubeProxy), hosts("10.1.0.0/24")), "warning overlap-pod-node", ""},
		{"clusterCIDR stands in", cluster(pods("10.32.0.0/16", plan.KubeProxy), pool("10.32.9.0/24")), "error overlap-pod-loadbalancer", ""},

		{"node in pods", plan.Cluster{Networks: nets(pod16), Nodes: nodes(node("a", "", "::ffff:10.32.0.5"))}, "error overlap-pod-node", `node "a" 10.32.0.5`},
		{"node subnet in pods", cluster(pod16, hosts("10.32.1.0/24")), "error overlap-pod-node", "node subnet"},
		{"node in a block, with no range known", plan.Cluster{Nodes: nodes(node("a", "10.32.0.0/24"), node("b", "10.32.1.0/24", "10.32.0.5"))}, "error overlap-pod-node", `block of node "a"|re-create`},
		{"block in services, with no range known", plan.Cluster{Networks: nets(svc), Nodes: nodes(node("a", "10.96.0.0/24"), node("b", "10.96.1.0/24"))}, "error overlap-pod-service", ""},
		{"pool in pods", cluster(pod16, hosts("192.0.2.0/24"), pool("10.32.0.10-10.32.0.20")), "error overlap-pod-loadbalancer", "such as 192.0.2.16/28"},
		{"VIP in pods", cluster(pod16, hosts("192.0.2.0/24"), hosts("192.0.2.2"), vip("10.32.0.200")), "error overlap-pod-vip", "such as 192.0.2.3;"},
		{"reserved in pods", cluster(pod16, reserved("10.0.0.0/9")), "error overlap-pod-reserved", ""},
		{"Docker's bridge in pods", cluster(pods("172.17.0.0/16"), reserved("172.17.0.0/16", plan.Docker)), "error overlap-pod-reserved", "give Docker another range in daemon.json"},
		{"Docker may use pods", cluster(pods("172.20.0.0/16"), reserved("172.20.0.0/14", plan.Docker, tentative)), "warning overlap-pod-reserved", ""},

		{"advertised in services", cluster(svc, hosts("10.96.0.5", advertised)), "error overlap-service-node", "advertise address|such as 10.192.0.0/12"},
		{"pool in services", cluster(services("10.43.0.0/16"), pool("10.43.166.191")), "error overlap-service-loadbalancer", ""},
		{"VIP in services", cluster(svc, vip("10.96.0.1")), "error overlap-service-vip", ""},
		{"reserved in services", cluster(svc, reserved("10.100.0.0/16")), "error overlap-service-reserved", ""},
		{"Docker may use services", cluster(svc, reserved("10.0.0.0/8", plan.Docker, tentative)), "warning overlap-service-reserved", ""},

		{"two MetalLB pools", cluster(pool("192.0.2.10-192.0.2.20", plan.MetalLB, "a"), pool("192.0.2.20-192.0.2.30", plan.MetalLB, "b")), "error overlap-loadbalancer-loadbalancer", "leaves 192.0.2.10-192.0.2.19"},
		{"two equal Cilium pools", cluster(pool("192.0.2.0/28", plan.Cilium, "a"), pool("192.0.2.0/28", plan.Cilium, "b")), "error overlap-loadbalancer-loadbalancer", ""},
		{"two kube-vip pools", cluster(pool("192.0.2.0/28", plan.KubeVIP, "a"), pool("192.0.2.0/29", plan.KubeVIP, "b")), "warning overlap-loadbalancer-loadbalancer", ""},
		{"one pool in two files", cluster(pool("192.0.2.0/28", plan.MetalLB, "a", plan.Source{File: "x"}), pool("192.0.2.0/28", plan.MetalLB, "a", plan.Source{File: "y"})), "", ""},
		{"adjacent pools", cluster(pool("192.0.2.10-192.0.2.19", plan.MetalLB, "a"), pool("192.0.2.20-192.0.2.30", plan.MetalLB, "b")), "", ""},
		{"VIP in a pool", cluster(pool("192.0.2.10-192.0.2.20"), vip("192.0.2.15")), "warning overlap-loadbalancer-vip", "192.0.2.10-192.0.2.14, 192.0.2.16-192.0.2.20"},
		{"node in a pool", plan.Cluster{Networks: nets(pool("192.0.2.0/28")), Nodes: nodes(node("a", "", "192.0.2.0"))}, "warning overlap-node-loadbalancer", "192.0.2.1-192.0.2.15"},
		{"pool in reserved space", cluster(pool("192.0.2.0/24"), reserved("192.0.2.0/25")), "warning overlap-loadbalancer-reserved", "192.0.2.128/25"},
		{"pool and VIP in the node subnet", cluster(hosts("192.0.2.0/24"), hosts("192.0.2.5"), pool("192.0.2.128/25"), vip("192.0.2.5")), "", ""},
		{"node on Docker's bridge", plan.Cluster{Networks: nets(reserved("172.17.0.0/16", plan.Docker)), Nodes: nodes(node("a", "", "172.17.4.4"))}, "warning overlap-node-reserved", "daemon.json"},
		{"VIP on Docker's bridge", cluster(vip("172.17.4.4"), reserved("172.17.0.0/16", plan.Docker)), "warning overlap-vip-reserved", ""},
		{"nodes in Docker's pools, as with kind", cluster(hosts("172.18.0.2"), pool("172.18.255.0/24"), reserved("172.18.0.0/15", plan.Docker, tentative)), "", ""},
		{"nodes in reserved space", cluster(hosts("192.0.2.0/25"), vip("192.0.2.9"), reserved("192.0.2.0/24"), reserved("192.0.2.0/26")), "", ""},
	}
}

// Only in ipvs mode does a node send from a Service's address, which kube-proxy then takes for a pod's.
func TestServicesInsideThePodRange(t *testing.T) {
	for _, mode := range []proxymode.Mode{"", proxymode.IPTables, proxymode.NFTables, proxymode.IPVS} {
		c := plan.Cluster{
			Networks: nets(pods("10.0.0.0/8", plan.Kubeadm), pods("10.0.0.0/8", plan.Flannel), services("10.96.0.0/12", plan.Kubeadm)),
			Nodes:    nodes(node("a", "10.0.0.0/24")), Proxy: &proxyConfig{Mode: mode, ClusterCIDR: "10.0.0.0/8"},
		}
		overlap := func() string {
			return fmt.Sprint(slices.DeleteFunc(plan.Check(c), func(f plan.Finding) bool { return f.Code != "overlap-pod-service" }))
		}
		assert.Equal(t, mode == proxymode.IPVS, strings.Contains(overlap(), "stops masquerading"), mode)
		assert.Contains(t, overlap(), "`cidrplan migrate --to 10.0.0.0/10`", "no free range is near enough for Flannel")

		c.Networks = nets(pods("10.0.0.0/16", plan.Kubeadm), pods("10.0.0.0/8", plan.KubeProxy), services("10.96.0.0/12", plan.Kubeadm))
		assert.Equal(t, mode == proxymode.IPVS, overlap() != "[]", "only clusterCIDR covers them, in mode %q", mode)
	}
}

func TestAFixNamesNoMigrationThatIsRefused(t *testing.T) {
	c := plan.Cluster{Networks: nets(pods("10.32.0.0/16", plan.K0s), hosts("10.32.0.0/16")), Nodes: nodes(node("a", "10.32.0.0/24"))}
	fix := plan.Check(c)[0].Fix
	assert.NotContains(t, fix, "cidrplan migrate")
	assert.Contains(t, fix, "no migration of this cluster is known")
}
