// Package plan checks, designs and migrates the address plan of a Kubernetes
// cluster: its pod, service, node and load-balancer ranges, its nodes' blocks
// and its kube-proxy settings.
//
//	c := plan.Cluster{Networks: []plan.Network{
//		{Role: plan.RolePod, Range: cidr.MustParseRange("10.100.0.0/16")},
//		{Role: plan.RoleService, Range: cidr.MustParseRange("10.96.0.0/12")},
//	}}
//	for _, f := range plan.Check(c) {
//		fmt.Println(f)
//	}
//
// A [Cluster] is plain data. Fill it in by hand, get one from [Design], or read
// it from config files with package manifest. [Check] finds what is wrong with
// it, [Cluster.Capacity] says how much it holds, and [Migrate] plans a change of
// its pod range. A check is skipped when its inputs are unset.
//
// No function changes its arguments, so all are safe for concurrent use. Equal
// input gives equal output.
package plan
