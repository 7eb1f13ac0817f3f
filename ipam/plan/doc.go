// Package plan checks, designs and migrates the address plan of a Kubernetes
// cluster: its pod, service, node and load-balancer ranges, its nodes' blocks
// and its kube-proxy settings.
//
//	c := plan.Cluster{Networks: []plan.Network{
//		{Role: plan.RolePod, Range: cidr.MustParseRange("10.100.0.0/16")},
//		{Role: plan.RoleService, Range: cidr.MustParseRange("10.96.0.0/12")},
//	}}
//	if err := plan.Verify(c); err != nil {
//		return err
//	}
//
// A [Cluster] is plain data. Fill it in by hand, get one from [Design], or read
// it from config files with package manifest. [Verify] says whether it passes,
// [Check] lists what is wrong with it, and [Unchecked] what could not be checked.
// [Cluster.Capacity] says how much it holds, and [Migrate] plans a change of its pod range.
//
// No function changes its arguments, so all are safe for concurrent use. Equal
// input gives equal output.
//
// # Writing a preflight
//
// Put each input where Check looks for it:
//
//	pod and service CIDRs   Networks, with RolePod or RoleService and the installer as Component
//	the CNI's own range     another RolePod network, with Calico, Cilium or Flannel as Component
//	node addresses          Nodes[i].Addresses, or Networks with RoleNode
//	the number of nodes     ExpectedNodes
//	the control plane VIP   Networks, with RoleVIP; set VirtualServer if IPVS balances it
//	a load-balancer range   Networks, with RoleLoadBalancer; set Layer2 if it is announced by ARP
//	kube-proxy's mode       Proxy.Mode, exactly as typed; nftables also needs Nodes[i].Kernel
//	the Kubernetes version  Version, from proxymode.ParseVersion
//	unparsable text         Findings, with CodeInvalidValue and SeverityError
//
// Parse CIDRs with [cidr.ParseDualStack], and addresses and "from-to" ranges with
// [cidr.ParseRanges]. Their errors are written to be shown to the user.
//
// Check assumes no default ranges; only package manifest fills those in. In
// particular, CNI.Name does not imply the CNI's range or block size. For Calico
// or Cilium with its own pools, list the pool even if it equals the installer's
// pod range, or pods are assumed to get addresses from their node's podCIDRs.
//
// Stop if [Verify] returns an error. To go on after warnings, judge a [Report]
// without them.
package plan
