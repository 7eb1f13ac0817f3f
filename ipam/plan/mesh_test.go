package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

func ExampleCheckMesh() {
	withPods := func(r string) plan.Cluster {
		return plan.Cluster{Networks: []plan.Network{{Role: plan.RolePod, Range: cidr.MustParseRange(r)}}}
	}
	for _, f := range plan.CheckMesh(map[string]plan.Cluster{
		"east":  withPods("10.0.0.0/14"),
		"north": withPods("10.4.0.0/16"),
		"west":  withPods("10.2.0.0/16"),
	}) {
		fmt.Println(f.Severity, f.Range)
		fmt.Println(f.Message)
	}
	// Output:
	// error 10.2.0.0/16
	// pod range 10.0.0.0/14 of cluster "east" overlaps pod range 10.2.0.0/16 of cluster "west": pods can be given addresses that another cluster uses, and traffic between the clusters is misrouted
}

func TestCheckMesh(t *testing.T) {
	const failure, warning = "error mesh-overlap", "warning mesh-overlap"
	east := cluster(pods("10.0.0.0/16"), services("10.96.0.0/12"), hosts("192.0.2.0/24"))
	for name, c := range map[string]struct {
		west plan.Cluster
		want []string
	}{
		"equal":                  {east, []string{failure, warning}},
		"a shared node subnet":   {cluster(hosts("192.0.2.0/24")), nil},
		"a node's address":       {plan.Cluster{Nodes: nodes(node("n", "", "10.0.0.9"))}, []string{failure}},
		"a foreign block":        {plan.Cluster{Networks: nets(pods("10.1.0.0/16")), Nodes: nodes(node("n", "10.0.1.0/24"))}, []string{failure}},
		"a block that is unused": {plan.Cluster{Networks: nets(pods("10.1.0.0/16", plan.Cilium)), Nodes: nodes(node("n", "10.0.1.0/24"))}, nil},
		"a range that is unused": {cluster(pods("10.0.0.0/16", plan.Kubeadm), pods("10.1.0.0/16", plan.Cilium)), nil},
		"a disabled Calico pool": {cluster(pods("10.0.0.0/16", plan.Calico, draining), pods("10.1.0.0/16", plan.Calico)), nil},
		"reserved for the other": {cluster(reserved("10.0.0.0/16")), nil},
		"within one cluster":     {cluster(pods("10.1.0.0/16"), pool("10.1.0.0/28")), nil},
	} {
		assert.Equal(t, c.want, summary(plan.CheckMesh(map[string]plan.Cluster{"east": east, "west": c.west})), name)
	}
	assert.Nil(t, plan.CheckMesh(nil))
}

func TestCheckMeshOnOneLAN(t *testing.T) {
	vip := func(a string) plan.Network { return network(plan.RoleVIP, a, nil) }
	east := cluster(hosts("192.0.2.0/24"), pool("192.0.2.88-192.0.2.90"), vip("192.0.2.5"))
	for name, c := range map[string]struct {
		west   plan.Cluster
		want   []string
		shared string
	}{
		"pools":            {cluster(pool("192.0.2.90-192.0.2.99")), []string{"error mesh-overlap"}, "192.0.2.90/32"},
		"a node in a pool": {plan.Cluster{Nodes: nodes(node("n", "", "192.0.2.89"))}, []string{"error mesh-overlap"}, "192.0.2.89/32"},
		"VIPs":             {cluster(vip("192.0.2.5")), []string{"warning mesh-overlap"}, "192.0.2.5/32"},
		"a VIP in a pool":  {cluster(vip("192.0.2.88")), []string{"warning mesh-overlap"}, "192.0.2.88/32"},
		"side by side":     {cluster(hosts("192.0.2.0/24"), pool("192.0.2.91-192.0.2.99"), vip("192.0.2.6")), nil, ""},
	} {
		findings := plan.CheckMesh(map[string]plan.Cluster{"east": east, "west": c.west})
		require.Equal(t, c.want, summary(findings), name)
		for _, f := range findings {
			assert.Equal(t, c.shared, f.Range.String(), name)
		}
	}
}

func TestCheckMeshAgreesWithComparingEveryPair(t *testing.T) {
	anyNetwork := rapid.Custom(func(t *rapid.T) plan.Network {
		r := rapid.SampledFrom([]string{"10.0.0.0/8", "10.0.0.0/16", "10.1.0.0/16", "10.0.0.0/24", "10.0.255.0-10.1.0.9", "10.2.0.1", "fd00::/48"})
		return network(rapid.SampledFrom(allRoles).Draw(t, "role"), r.Draw(t, "range"), nil)
	})
	isSubnet := func(n plan.Network) bool {
		return n.Role == plan.RoleNode && n.Range != cidr.MustParseRange("10.2.0.1")
	}
	rapid.Check(t, func(t *rapid.T) {
		clusters := make(map[string]plan.Cluster)
		var earlier []plan.Network
		var want []string
		for i, networks := range rapid.SliceOfN(rapid.SliceOfN(anyNetwork, 0, 3), 0, 4).Draw(t, "clusters") {
			clusters[fmt.Sprint(i)] = cluster(networks...)
			for _, a := range networks {
				for _, b := range earlier {
					switch has := func(r plan.Role) bool { return a.Role == r || b.Role == r }; {
					case !a.Range.Overlaps(b.Range), has(plan.RoleReserved):
					case has(plan.RoleService):
						want = append(want, "warning mesh-overlap")
					case has(plan.RolePod):
						want = append(want, "error mesh-overlap")
					case has(plan.RoleVIP) && !has(plan.RoleNode):
						want = append(want, "warning mesh-overlap")
					case has(plan.RoleLoadBalancer) && !slices.ContainsFunc([]plan.Network{a, b}, isSubnet):
						want = append(want, "error mesh-overlap")
					}
				}
			}
			earlier = append(earlier, networks...)
		}
		slices.Sort(want)
		require.Equal(t, slices.Compact(want), slices.Compact(summary(plan.CheckMesh(clusters))))
	})
}

// fleet returns n clusters of ten nodes, each with the pod range that podsOf gives it.
func fleet(n int, podsOf func(i int) string) map[string]plan.Cluster {
	clusters := make(map[string]plan.Cluster, n)
	for i := range n {
		subnet := fmt.Sprintf("100.%d.%d", 64+i/256, i%256)
		c := cluster(pods(podsOf(i)), services("172.16.0.0/16"), hosts(subnet+".0/24"), pool(subnet+".128/25"))
		for j := range 10 {
			c.Nodes = append(c.Nodes, node(fmt.Sprint("node-", j), "", fmt.Sprint(subnet, ".", j+1)))
		}
		clusters[fmt.Sprint("cluster-", i)] = c
	}
	return clusters
}

func ownPods(i int) string { return fmt.Sprintf("10.%d.%d.0/20", i/16, i%16*16) }

func samePods(int) string { return "10.244.0.0/16" }

func TestCheckMeshGroupsItsFindings(t *testing.T) {
	findings := plan.CheckMesh(fleet(200, samePods))
	require.Equal(t, []string{"error mesh-overlap", "warning mesh-overlap"}, summary(findings))
	assert.Contains(t, findings[0].Message, `pod range 10.244.0.0/16 of clusters "cluster-0", "cluster-1", "cluster-10" and 197 more is shared`)

	clusters := fleet(200, ownPods)
	clusters["wide"] = cluster(pods("10.0.0.0/8"))
	assert.Len(t, errorsOf(plan.CheckMesh(clusters)), 1)

	inPairs := errorsOf(plan.CheckMesh(fleet(200, func(i int) string { return ownPods(i / 2) })))
	require.Len(t, inPairs, 11)
	assert.Contains(t, inPairs[10].Message, "90 more")
}

func BenchmarkCheckMesh(b *testing.B) {
	for _, bench := range []struct {
		name   string
		podsOf func(int) string
	}{{"disjoint", ownPods}, {"equal", samePods}} {
		for _, n := range []int{200, 2000} {
			b.Run(fmt.Sprintf("%s/%d", bench.name, n), func(b *testing.B) {
				clusters := fleet(n, bench.podsOf)
				for b.Loop() {
					plan.CheckMesh(clusters)
				}
			})
		}
	}
}
