package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
)

// A checkCase is a cluster with all that Check should find in it.
type checkCase struct {
	name    string
	cluster plan.Cluster
	want    string // "severity code" of each finding, with ", " between
	says    string // parts of the messages and fixes, with "|" between
}

func runCases(t *testing.T, cases []checkCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			findings := plan.Check(tc.cluster)
			var text string
			for _, f := range findings {
				text += f.Message + " => " + f.Fix + "\n"
				assert.NotEmpty(t, f.Fix)
			}
			t.Log(text)
			require.Equal(t, tc.want, strings.Join(summary(findings), ", "))
			for part := range strings.SplitSeq(tc.says, "|") {
				assert.Contains(t, text, part)
			}
		})
	}
}

func TestValues(t *testing.T) { runCases(t, valueCases()) }

func valueCases() []checkCase {
	written := func(text string) option { return func(n *plan.Network) { n.Written = text } }
	odd := node("a", "10.10.0.0/24")
	odd.Written = "10.010.0.0/24"
	kubeDNS := services("10.96.0.53", "kube-system/kube-dns")
	withDNS := func(server string, held ...plan.Network) plan.Cluster {
		return plan.Cluster{Networks: nets(services("10.96.0.0/12")), DNS: addrs(server), Held: held}
	}
	return []checkCase{
		{"zero cluster", plan.Cluster{}, "", ""},
		{"zero node", plan.Cluster{Nodes: nodes(plan.Node{}, plan.Node{})}, "", ""},
		{"zero network", cluster(plan.Network{}), "error invalid-value", "has no range"},
		{"unknown role", cluster(network("pods", "10.0.0.0/16", []option{"x"})), "error invalid-value", `network "x"|unknown role "pods"`},
		{"unknown allocator", plan.Cluster{Allocator: "kcm"}, "error invalid-value", `"kcm"`},
		{"negative count", plan.Cluster{PodsPerNode: -1}, "error invalid-value", "podsPerNode is -1"},

		{"host bits", cluster(pods("10.32.0.0/14", written("10.33.0.0/14"))), "info non-canonical", `"10.33.0.0/14"|write it as 10.32.0.0/14`},
		{"host bits in a pool", cluster(pool("192.0.2.192/28", written("192.0.2.200/28"))), "warning non-canonical", "starts at 192.0.2.192|range 192.0.2.200-192.0.2.207"},
		{"in an IPv6 pool", cluster(pool("2001:db8::/120", plan.Cilium, written("2001:db8::10/120"))), "warning non-canonical", "below 2001:db8::10|with start and stop"},
		{"another spelling of a pool", cluster(pool("2001:db8::/120", written("2001:DB8::/120"))), "info non-canonical", ""},
		{"leading zero on a node", plan.Cluster{Nodes: nodes(odd)}, "info non-canonical", `"10.010.0.0/24" for 10.10.0.0/24`},
		{"canonical", cluster(pods("10.32.0.0/14")), "", ""},

		{"loopback pods", cluster(pods("127.0.0.0/16", plan.Kubeadm), pods("127.0.0.0/16", plan.Flannel)), "error special-range", "loopback|such as 10.192.0.0/16"},
		{"link-local pods", cluster(pods("fe80::/56")), "error special-range", "link-local|such as fd00:10::/56"},
		{"multicast services", cluster(services("224.0.0.0/16")), "error special-range", "multicast"},
		{"unspecified VIP", cluster(vip("0.0.0.0")), "error special-range", "unspecified"},
		{"link-local services", cluster(services("169.254.0.0/16")), "warning special-range", ""},
		{"loopback advertised", cluster(hosts("127.0.0.1", advertised)), "error special-range", "other machines"},
		{"endpoint is a proxy on each node", cluster(vip("127.0.0.1")), "", ""},
		{"special space reserved", cluster(reserved("224.0.0.0/4")), "", ""},
		{"beside loopback", cluster(pods("126.255.0.0/16")), "", ""},

		{"DNS outside", plan.Cluster{Networks: nets(services("10.40.7.192/26")), DNS: addrs("10.96.0.10", "10.96.0.10")}, "warning dns-outside-service", "10.96.0.10|by convention 10.40.7.202"},
		{"IPv6 DNS outside", plan.Cluster{Networks: nets(services("10.96.0.0/12"), services("2001:db8:1::/112")), DNS: addrs("2001:db8:2::a")}, "warning dns-outside-service", "by convention 2001:db8:1::a"},
		{"DNS inside", plan.Cluster{Networks: nets(services("10.96.0.0/12")), DNS: addrs("10.96.0.10", "::ffff:10.96.0.10")}, "", ""},
		{"DNS in a further ServiceCIDR", plan.Cluster{Networks: nets(services("10.96.0.0/12"), services("10.8.0.0/24", plan.ServiceCIDR, "more")), DNS: addrs("10.8.0.10")}, "", ""},
		{"DNS is the API's Service", withDNS("10.96.0.1"), "error dns-wrong-service", `Service "kubernetes"|by convention 10.96.0.10`},
		{"beside another server", plan.Cluster{Networks: nets(services("10.96.0.0/12")), DNS: addrs("10.96.0.1", "10.96.0.10")}, "warning dns-wrong-service", ""},
		{"the second family has no such Service", plan.Cluster{Networks: nets(services("10.96.0.0/12"), services("fd00::/112")), DNS: addrs("fd00::1")}, "", ""},
		{"DNS is not the DNS Service", withDNS("10.96.0.10", kubeDNS), "warning dns-wrong-service", `"kube-system/kube-dns" has 10.96.0.53|DNS Service, 10.96.0.53`},
		{"it is", withDNS("10.96.0.53", kubeDNS), "", ""},
		{"RKE2's", withDNS("10.96.0.10", services("10.96.0.53", "kube-system/rke2-coredns-rke2-coredns")), "warning dns-wrong-service", ""},
		{"an application's CoreDNS", withDNS("10.96.0.10", services("10.96.0.53", "apps/coredns")), "", ""},
		{"it is another Service", withDNS("10.96.0.10", kubeDNS, services("10.96.0.10", "dns/cache")), "", ""},
		{"node-local DNS", plan.Cluster{Networks: nets(services("10.96.0.0/12")), DNS: addrs("169.254.20.10")}, "", ""},
		{"DNS with no service range known", plan.Cluster{DNS: addrs("10.96.0.10")}, "", ""},
	}
}

func TestStockClustersHaveNoError(t *testing.T) {
	installers := map[plan.Component][2]string{
		plan.Kubeadm: {"10.244.0.0/16", "10.96.0.0/12"},
		plan.Kind:    {"10.244.0.0/16", "10.96.0.0/16"},
		plan.Talos:   {"10.244.0.0/16", "10.96.0.0/12"},
		plan.K3s:     {"10.42.0.0/16", "10.43.0.0/16"},
		plan.RKE2:    {"10.42.0.0/16", "10.43.0.0/16"},
	}
	for installer, stock := range installers {
		for _, cni := range nets(
			pods(stock[0], plan.Flannel), pods(stock[0], plan.Calico),
			pods("192.168.0.0/16", plan.Calico, byDefault), pods("10.0.0.0/8", plan.Cilium, byDefault),
		) {
			c := plan.Cluster{
				Version: v1(34), PodsPerNode: 110, ExpectedNodes: 50,
				Proxy: &proxyConfig{ClusterCIDR: stock[0]},
				Networks: nets(cni, pods(stock[0], installer), pods(stock[0], plan.KubeProxy), services(stock[1], installer),
					hosts("192.168.1.0/24"), vip("192.168.1.10"), pool("192.168.1.200-192.168.1.220", plan.MetalLB),
					reserved("172.17.0.0/16", plan.Docker), reserved("192.168.0.0/16", plan.Docker, tentative)),
				Nodes: nodes(node("a", strings.Replace(stock[0], "/16", "/24", 1), "192.168.1.10"), node("b", "", "192.168.1.11")),
			}
			assert.Empty(t, errorsOf(plan.Check(c)), "%s with %s", installer, cni.Component)
		}
	}
}

func TestReadersFindingsArePassedOn(t *testing.T) {
	at := plan.Source{File: "a.yaml", Line: 3}
	read := []plan.Finding{
		{Code: "refused-value", Severity: plan.SeverityWarning, Message: "m"},
		{Code: plan.CodeRefusedValue, Severity: plan.SeverityError, Message: "m", Sources: []plan.Source{at}},
	}
	odd := pods("10.1.0.0/16", at)
	odd.Written = "10.1.0.1/16"
	got := plan.Check(plan.Cluster{Findings: read, Networks: nets(odd, pods("10.2.0.0/16", at))})
	require.Equal(t, []plan.Finding{read[1], read[0]}, got, "worst first, and nothing said twice of one place")

	got[0].Sources[0].Line++
	assert.Equal(t, at, read[1].Sources[0], "the result is not aliased")
}

func TestFindingNamesItsPlaces(t *testing.T) {
	podsAt := plan.Source{File: "kubeadm.yaml", Line: 4, Field: "networking.podSubnet"}
	poolAt := plan.Source{File: "lb.yaml", Line: 9, Field: "spec.addresses"}
	got := plan.Check(cluster(pods("10.244.0.0/16", plan.Kubeadm, podsAt), pool("10.244.255.250-10.245.0.9", plan.MetalLB, poolAt)))
	require.Len(t, got, 1)
	assert.Equal(t, []plan.Source{poolAt, podsAt}, got[0].Sources, "the one to change comes first")
	assert.Equal(t, "10.244.255.250-10.244.255.255", got[0].Range.String())
	assert.Contains(t, got[0].Message, "kubeadm networking.podSubnet")
}

func TestSourceString(t *testing.T) {
	for want, s := range map[string]plan.Source{
		"":            {},
		"podSubnet":   {Field: "podSubnet"},
		"a.yaml":      {File: "a.yaml"},
		"a.yaml:7":    {File: "a.yaml", Line: 7, Field: "x"},
		`"a\x1b[m":7`: {File: "a\x1b[m", Line: 7},
		`"\xff"`:      {File: "\xff"},
	} {
		assert.Equal(t, want, s.String())
	}
}

func TestFindingsAreGrouped(t *testing.T) {
	const n = 5000
	many := func(each func(c *plan.Cluster, i int)) []plan.Finding {
		c := cluster(pods("10.0.0.0/8"))
		for i := range n {
			each(&c, i)
		}
		return plan.Check(c)
	}
	t.Run("nodes that share one block", func(t *testing.T) {
		got := many(func(c *plan.Cluster, i int) { c.Nodes = append(c.Nodes, node(fmt.Sprint("n", i), "10.0.0.0/24")) })
		require.Equal(t, []string{"error node-conflict"}, summary(got))
		assert.Contains(t, got[0].Message, "5000 nodes")
	})
	t.Run("nodes inside the pod range", func(t *testing.T) {
		got := many(func(c *plan.Cluster, i int) {
			c.Nodes = append(c.Nodes, node(fmt.Sprint("n", i), "", fmt.Sprintf("10.1.%d.%d", i/256, i%256)))
		})
		require.Equal(t, []string{"error overlap-pod-node"}, summary(got))
		assert.Contains(t, got[0].Message, "and 4997 more")
	})
	t.Run("pairs of nodes", func(t *testing.T) {
		got := many(func(c *plan.Cluster, i int) {
			c.Nodes = append(c.Nodes, node(fmt.Sprint("n", i), fmt.Sprintf("10.%d.%d.0/24", i/2/256, i/2%256)))
		})
		require.Len(t, got, 11)
		assert.Contains(t, got[10].Message, "2490 more findings")
	})
	t.Run("equal pools", func(t *testing.T) {
		got := many(func(c *plan.Cluster, i int) {
			c.Networks = append(c.Networks, pool("192.0.2.0/24", fmt.Sprint("p", i)))
		})
		require.NotEmpty(t, got)
		assert.LessOrEqual(t, len(got), 11)
		assert.Contains(t, got[0].Message, "and 4996 more")
	})
}
