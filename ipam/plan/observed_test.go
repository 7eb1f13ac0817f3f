package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
)

// stated makes a network of each CIDR in a comma-separated list.
func stated(role plan.Role, by plan.Component, list string) []plan.Network {
	var networks []plan.Network
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		networks = append(networks, network(role, text, []option{by}))
	}
	return networks
}

// assertRefusal checks that c has exactly the error with that code, or none for "".
func assertRefusal(t *testing.T, code string, c plan.Cluster, row any) {
	t.Helper()
	var want []string
	if code != "" {
		want = []string{"error " + code}
	}
	assert.Equal(t, want, summary(errorsOf(plan.Check(c))), "%+v", row)
}

// The rows of these tests were observed on the binaries of Kubernetes 1.34.3. Those
// about spelling and flag combinations are beyond the model, and are manifest's.

func TestAgreesWithControllerManager(t *testing.T) {
	const p4, p6 = "10.244.0.0/16", "fd00:10:244::/56"
	for _, row := range []struct {
		pods, services string
		mask           int
		node, refusal  string
	}{
		{pods: p4},
		{pods: p4 + "," + p6},
		{pods: p4 + ",10.245.0.0/16", refusal: plan.CodeRefusedValue},
		{pods: p4 + "," + p6 + ",10.245.0.0/16", refusal: plan.CodeRefusedValue},
		{pods: "10.244.0.0/25", refusal: plan.CodeNodeMask},
		{pods: "10.244.0.0/25", mask: 26},
		{pods: p4, mask: 8, refusal: plan.CodeNodeMask},
		{pods: "10.0.0.0/8", mask: 25},
		{pods: "fd00:10:244::/47", refusal: plan.CodeNodeMask},
		{pods: "fd00:10:244::/48"},
		{pods: p4, services: "10.96.0.0/12,10.112.0.0/16", refusal: plan.CodeRefusedValue},
		{pods: p6 + "," + p4, services: "10.96.0.0/12,fd00:10:96::/112"},
		{pods: p4, services: "10.244.0.0/20", node: "10.244.16.0/24"},
		{pods: "10.245.0.0/16", node: "10.244.0.0/24", refusal: plan.CodeNodeForeign},
		{pods: p4, node: "10.244.0.0/24,fd00:10:244::/64", refusal: plan.CodeNodeForeign},
		{pods: p6 + "," + p4, node: "10.244.0.0/24,fd00:10:244::/64", refusal: plan.CodeNodeForeign},
		{pods: p4 + "," + p6, node: "10.244.0.0/24"},
		// These two start, but can serve no node.
		{pods: "10.244.0.0/24", mask: 33, refusal: plan.CodeNodeMask},
		{pods: p4, services: p4, refusal: "overlap-pod-service"},
	} {
		c := plan.Cluster{Version: v1(34), IPv4Bits: row.mask, Networks: append(
			stated(plan.RolePod, plan.KubeControllerManager, row.pods), stated(plan.RoleService, plan.KubeControllerManager, row.services)...)}
		if row.node != "" {
			c.Nodes = nodes(node("a", row.node))
		}
		assertRefusal(t, row.refusal, c, row)
	}
}

func TestAgreesWithAPIServer(t *testing.T) {
	const s4, s6, a4 = "10.96.0.0/12", "fd00:10:96::/112", "192.0.2.10"
	for _, row := range []struct {
		services, advertise string
		minor               int
		refusal             string
	}{
		{s4 + "," + s6, a4, 34, ""},
		{s4 + ",10.112.0.0/16", a4, 34, plan.CodeRefusedValue},
		{s4 + "," + s6 + ",10.112.0.0/16", a4, 34, plan.CodeRefusedValue},
		{s6 + "," + s4, a4, 34, plan.CodeFamilyMismatch},
		{s4, "2001:db8::10", 34, plan.CodeFamilyMismatch},
		{"10.96.0.0/30", a4, 34, plan.CodeServiceSize},
		{"10.96.0.0/29", a4, 34, ""},
		{"10.0.0.0/8", a4, 34, ""},
		{"10.0.0.0/8", a4, 33, plan.CodeServiceSize},
		{s4 + ",fd00:10:96::/64", a4, 34, ""},
		{s4 + ",fd00:10:96::/48", a4, 34, ""},
		{"192.0.2.0/24", a4, 34, "overlap-service-node"}, // it starts, but a Service can take the node's address
	} {
		networks := append(stated(plan.RoleService, plan.KubeAPIServer, row.services), hosts(row.advertise, advertised))
		assertRefusal(t, row.refusal, plan.Cluster{Version: v1(row.minor), Networks: networks}, row)
	}
	for _, r := range []string{"10.96.0.0/16", "10.0.0.0/8", "10.1.0.0/32", "fd00::/48"} {
		assertRefusal(t, "", cluster(services(s4, plan.KubeAPIServer), services(r, plan.ServiceCIDR, "more")), r)
	}
}

func TestAgreesWithKubeadm(t *testing.T) {
	const mask, size = plan.CodeNodeMask, plan.CodeServiceSize
	for r, refusal := range map[string]string{
		"10.96.0.0/11": size, "10.96.0.0/12": "", "10.96.0.0/28": "", "10.96.0.0/29": size, "10.96.0.0/32": size,
		"fd00:10:96::/64": size, "fd00:10:96::/107": size, "fd00:10:96::/108": "", "fd00:10:96::/124": "", "fd00:10:96::/125": size,
	} {
		assertRefusal(t, refusal, plan.Cluster{Version: v1(34), Networks: nets(services(r, plan.Kubeadm))}, r)
	}
	for _, row := range []struct {
		pods      string
		mask      int
		allocator plan.Allocator
		refusal   string
	}{
		{pods: "10.244.0.0/24"},
		{pods: "10.244.0.0/25", refusal: mask},
		{pods: "10.244.0.0/25", mask: 26},
		{pods: "10.244.0.0/16", mask: 15, refusal: mask},
		{pods: "10.244.0.0/28", mask: 28},
		{pods: "10.244.0.0/29", mask: 29, refusal: mask},
		{pods: "10.0.0.0/8", mask: 24},
		{pods: "10.0.0.0/8", mask: 25, refusal: mask},
		{pods: "10.0.0.0/7", refusal: mask},
		{pods: "fd00:10:244::/48"},
		{pods: "fd00:10:244::/47", refusal: mask},
		{pods: "fd00:10:244::/64"},
		{pods: "fd00:10:244::/112", refusal: mask},
		{pods: "fd00:10:244::/112", mask: 120},
		{pods: "fd00:10:244::/64", mask: 120, refusal: mask},
		{pods: "10.244.0.0/25", allocator: plan.CNI},
		{pods: "10.244.0.0/29", allocator: plan.CNI, refusal: mask},
	} {
		assertRefusal(t, row.refusal, plan.Cluster{
			IPv4Bits: row.mask, IPv6Bits: row.mask, Allocator: row.allocator, Networks: nets(pods(row.pods, plan.Kubeadm)),
		}, row)
	}
}
