package statement

import (
	"cmp"
	"math"
	"net"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// These settings may differ from node to node, so their values never contradict.

// APIPort records the port of the API servers.
func (r *Recorder) APIPort(n tree.Node) {
	r.MarkMinor(n)
	port, ok := r.Number(n)
	switch {
	case port > math.MaxUint16:
		r.Invalid(n, "not a port", "write a number from 1 to 65535")
	case ok && port > 0 && r.set.Cluster.APIPort == 0:
		r.set.Cluster.APIPort = uint16(port)
		r.set.Locate("apiPort", n)
	}
}

// Endpoint reads the "host", "host:port" or URL that stands for all API servers.
func (r *Recorder) Endpoint(n tree.Node, by plan.Component) {
	hostPort := strings.TrimSpace(n.Text())
	if _, rest, isURL := strings.Cut(hostPort, "://"); isURL {
		hostPort = rest
	}
	if i := strings.LastIndex(hostPort, "@"); !strings.HasPrefix(hostPort, "@") {
		hostPort = hostPort[i+1:]
	}
	if i := strings.IndexAny(hostPort, "/?"); i >= 0 && hostPort != strings.TrimSpace(n.Text()) {
		hostPort = hostPort[:i]
	}
	r.CheckSpelling(n)
	if words := strings.Fields(n.Text()); len(words) > 1 && !field.IsPlaceholder(words[0]) {
		r.Invalid(n, "more text follows the endpoint", "remove that, and check the indentation of the next line")
		return
	}
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	if n.IsEmpty() || field.IsHostName(host) && field.IsPlaceholder(hostPort) || !r.Usable(field.Single(n)) {
		return
	}
	// A loopback endpoint is a balancer on each node, not an address on the network.
	if addr, _ := field.ParseAddress(host); !addr.IsLoopback() && !field.IsHostName(host) {
		r.AddAddresses(n.WithText(host), plan.Network{Role: plan.RoleVIP, Component: by})
	}
	if r.set.Cluster.Endpoint == "" && host != "" {
		r.set.Cluster.Endpoint = hostPort
		r.set.Locate("endpoint", n)
	}
}

// DNS records the name servers of pods.
func (r *Recorder) DNS(n tree.Node) {
	for _, a := range r.Addresses(n) {
		if len(r.set.Cluster.DNS) == 0 {
			r.set.Locate("dns", a.At)
		}
		r.set.Cluster.DNS = append(r.set.Cluster.DNS, a.Addr)
	}
}

// MaxPods keeps the largest, since all nodes get blocks of one size.
func (r *Recorder) MaxPods(n tree.Node) {
	if pods, _ := r.Number(n); pods > r.set.Cluster.PodsPerNode {
		r.set.Cluster.PodsPerNode = pods
		r.set.Locate("podsPerNode", n)
	}
}

// ExpectNodes keeps the largest count of nodes.
func (r *Recorder) ExpectNodes(count int, at tree.Node) {
	if count > r.set.Cluster.ExpectedNodes {
		r.set.Cluster.ExpectedNodes = count
		r.set.Locate("expectedNodes", at)
	}
}

// Layer2 records that what is written at n makes a load balancer answer ARP.
func (r *Recorder) Layer2(n tree.Node) {
	if !r.set.Cluster.Layer2 {
		r.set.Cluster.Layer2 = true
		r.set.Locate("layer2", n)
	}
}

// SetAllocator records what gives nodes their blocks.
func (r *Recorder) SetAllocator(a plan.Allocator) { r.set.Cluster.Allocator = a }

// AddPoolsFile records a pools file, which may be in a ConfigMap. All that any copy
// of it keeps from nodes is kept.
func (r *Recorder) AddPoolsFile(f plan.PoolsFile, at tree.Node, in Entry) {
	all := &r.set.Cluster.PoolsFile
	all.Reserved, all.Unreadable = distinct.Values(append(all.Reserved, f.Reserved...)), cmp.Or(all.Unreadable, f.Unreadable)
	for _, pool := range f.Pools {
		i := slices.IndexFunc(all.Pools, func(p plan.PoolOptions) bool { return p.Name == pool.Name })
		if i < 0 {
			all.Pools = append(all.Pools, pool)
			continue
		}
		first := &all.Pools[i]
		first.Exclude, first.NodeSelector = distinct.Values(append(first.Exclude, pool.Exclude...)), cmp.Or(first.NodeSelector, pool.NodeSelector)
	}
	if len(f.Reserved)+len(f.Pools) > 0 {
		r.set.Locate("poolsFile", at)
	}
	if !r.set.PoolsEntry.ConfigMap.Exists() {
		r.set.PoolsEntry = in
	}
}

// MistypedProxyField records a field that kube-proxy cannot decode.
func (r *Recorder) MistypedProxyField(os proxymode.OS, m field.Mistyped) {
	r.set.Mistyped[os] = append(r.set.Mistyped[os], m)
}

// AddBootstrap records a workload that the CNI waits for.
func (r *Recorder) AddBootstrap(w plan.Workload) {
	r.set.Cluster.Bootstrap = append(r.set.Cluster.Bootstrap, w)
}

// CloudRoutes records the pod range of a cloud's route controller.
func (r *Recorder) CloudRoutes(n tree.Node) {
	if routes, err := cidr.ParseDualStackLenient(n.Text()); err == nil && !routes.IsZero() {
		r.set.Cluster.CloudRoutes = routes
		r.set.Locate("cloudRoutes", n)
	}
}

// NodeFamily records that a control-plane node's first address is shown to be of family f.
func (r *Recorder) NodeFamily(f cidr.Family, at tree.Node) {
	if all := &r.set.Cluster.NodeFamilies; !slices.Contains(*all, f) {
		*all = append(*all, f)
		r.set.Locate("nodeFamilies."+strings.ToLower(f.String()), at)
	}
}

// The taints of a new node.
const (
	TaintNotReady      = "node.kubernetes.io/not-ready"
	TaintUninitialized = "node.cloudprovider.kubernetes.io/uninitialized"
)

// AddNode adds a node, or fills in the one that another file has given.
func (r *Recorder) AddNode(node plan.Node) {
	r.Keep(field.PerRange)
	i, repeated := r.set.nodes[node.Name]
	if !repeated || node.Name == "" {
		r.set.nodes[node.Name] = len(r.set.Cluster.Nodes)
		r.set.Cluster.Nodes = append(r.set.Cluster.Nodes, node)
		return
	}
	first := &r.set.Cluster.Nodes[i]
	switch {
	case node.PodCIDRs.IsZero() || node.PodCIDRs == first.PodCIDRs:
	case first.PodCIDRs.IsZero():
		first.PodCIDRs, first.Written, first.Source = node.PodCIDRs, node.Written, node.Source
	default:
		r.Contradiction(plan.SeverityError, Setting("the pod range of node "+phrase.Quote(node.Name)), nodeValue(*first), nodeValue(node))
		for _, block := range node.PodCIDRs.Ranges() {
			r.Hold(node.Name, plan.Network{Role: plan.RolePod, Range: block, Source: node.Source})
		}
	}
	first.Addresses = distinct.Values(append(first.Addresses, node.Addresses...))
	first.Unreadable, first.ControlPlane = first.Unreadable || node.Unreadable, first.ControlPlane || node.ControlPlane
	first.OS, first.Kernel, first.Kubelet = cmp.Or(first.OS, node.OS), cmp.Or(first.Kernel, node.Kernel), cmp.Or(first.Kubelet, node.Kubelet)
}

func nodeValue(n plan.Node) Value {
	return Value{At: tree.Node{File: n.Source.File, Line: n.Source.Line, Field: n.Source.Field}, Text: n.PodCIDRs.String()}
}

// Fallback records a whole plan, for its settings. Of several, the first counts.
func (r *Recorder) Fallback(c plan.Cluster, at tree.Node) {
	if !r.set.SavedAt.Exists() {
		r.set.Saved, r.set.SavedAt = c, at
	}
}
