package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
)

func controlPlane(addresses ...string) plan.Node {
	return plan.Node{Name: "cp", ControlPlane: true, Addresses: addrs(addresses...)}
}

func TestBootstrap(t *testing.T) { runCases(t, bootstrapCases()) }

func bootstrapCases() []checkCase {
	type workloads = []plan.Workload
	early := plan.Workload{Name: "ccm", HostNetwork: true, ToleratesNotReady: true}
	direct, ipam, cloud := early, early, early
	direct.DirectAPI, ipam.AssignsPodCIDRs, cloud.AwaitsCloud = true, true, true
	optional := plan.Workload{Name: "ccm", Optional: true}
	byNode := &proxyConfig{DetectLocalMode: "NodeCIDR"}
	const deadlock = "error bootstrap-deadlock"
	return []checkCase{
		{"ordinary pod", plan.Cluster{Bootstrap: workloads{{Name: "ccm"}}}, deadlock, "hostNetwork: true|not-ready:NoSchedule"},
		{"kube-proxy serves the Service", plan.Cluster{Bootstrap: workloads{early, ipam}}, "", ""},
		{"nothing serves the Service", plan.Cluster{Bootstrap: workloads{early}, ProxyDisabled: true, Endpoint: "api.example:443", Nodes: nodes(controlPlane("2001:db8::1"))}, deadlock, `[2001:db8::1]:6443 on "cp"|api.example:443`},
		{"direct address", plan.Cluster{Bootstrap: workloads{direct}, ProxyDisabled: true}, "", ""},
		{"kube-proxy waits for its block", plan.Cluster{Bootstrap: workloads{ipam}, Proxy: byNode}, deadlock, "NodeCIDR"},
		{"blocks come from elsewhere", plan.Cluster{Bootstrap: workloads{early}, Proxy: byNode}, "", ""},
		{"the CNI may wait for a node's address", plan.Cluster{Bootstrap: workloads{optional}, Networks: nets(hosts("192.0.2.0/24", plan.K3s))}, "warning bootstrap-deadlock", "if the CNI waits"},
		{"the node has one", plan.Cluster{Bootstrap: workloads{optional}, Networks: nets(hosts("192.0.2.1", plan.K3s))}, "", ""},
		{"Talos always gives it one", plan.Cluster{Bootstrap: workloads{optional}, Networks: nets(pods("10.32.0.0/16", plan.Talos))}, "", ""},
		{"its own taint", plan.Cluster{Bootstrap: workloads{cloud}}, deadlock, "uninitialized"},
	}
}

func TestAPIAddress(t *testing.T) {
	s4, s6 := services("10.96.0.0/12"), services("fd00:96::/112")
	both := controlPlane("fe80::1", "192.0.2.10", "2001:db8::10", "192.0.2.11")
	worker4, worker6 := node("w", "", "192.0.2.20"), node("w", "", "2001:db8::20")
	vips := nets(s6, s4, vip("192.0.2.1"), vip("2001:db8::1"))
	for _, tc := range []struct {
		name    string
		cluster plan.Cluster
		node    plan.Node
		want    string // empty for an error
	}{
		{"IPv4 first", cluster(s4, s6), both, "192.0.2.10:6443"},
		{"IPv6 first", cluster(s6, s4), both, "[2001:db8::10]:6443"},
		{"family unknown", plan.Cluster{APIPort: 443}, both, "192.0.2.10:443"},
		{"advertised", cluster(s4, hosts("192.0.2.11", advertised)), both, "192.0.2.11:6443"},
		{"mapped", cluster(s4), controlPlane("::ffff:192.0.2.10"), "192.0.2.10:6443"},
		{"control plane lacks the family", cluster(s6), controlPlane("192.0.2.10"), ""},
		{"worker", cluster(vips...), node("w", "", "192.0.2.20", "2001:db8::20"), "[2001:db8::1]:6443"},
		{"IPv4 worker", cluster(vips...), worker4, "192.0.2.1:6443"},
		{"VIP out of reach", cluster(vip("192.0.2.1")), worker6, ""},
		{"no VIP", cluster(s4), worker4, ""},
		{"endpoint by name", plan.Cluster{Endpoint: "api.example"}, worker4, "api.example:6443"},
		{"endpoint with port", plan.Cluster{Endpoint: "[2001:db8::1]:8443"}, worker6, "[2001:db8::1]:8443"},
		{"bare IPv6 endpoint", plan.Cluster{Endpoint: "2001:db8::1"}, worker6, "[2001:db8::1]:6443"},
		{"endpoint out of reach", plan.Cluster{Endpoint: "192.0.2.1:8443", Networks: vips}, worker6, "[2001:db8::1]:8443"},
		{"endpoint is a URL", plan.Cluster{Endpoint: "https://api.example"}, worker4, ""},
		{"port out of range", plan.Cluster{Endpoint: "api.example:65536"}, worker4, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := tc.cluster.APIAddress(tc.node)
			if tc.want == "" {
				require.ErrorIs(t, err, plan.ErrNoAddress)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, tc.want, got)
		})
	}
}
