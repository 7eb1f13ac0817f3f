package manifest

import (
	"cmp"
	"net/netip"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
	"example.com/cidrplan/proxymode"
)

// kindlessNode reads an item that was cut out of a raw NodeList.
func (r *reader) kindlessNode(doc tree.Node) bool {
	if !doc.Get("metadata").IsMap() || !holdsBlock(doc) && !hasAny(doc.Get("status"), "nodeInfo") {
		return false
	}
	r.node(doc)
	return true
}

func holdsBlock(doc tree.Node) bool {
	spec := doc.Get("spec")
	return spec.GetFold("podCIDR").Exists() || spec.GetFold("podCIDRs").Exists()
}

// isBareNode reports whether an item of a list has nothing but what a new Node has.
func isBareNode(item tree.Node) bool {
	return item.Get("metadata", "name").IsScalar() && kindOf(item) == kind{} && hasOnly(item, "apiVersion", "metadata", "spec", "status") &&
		hasOnly(item.Get("spec"), "providerID", "externalID", "configSource", "taints", "unschedulable", "podCIDR", "podCIDRs")
}

func (r *reader) node(doc tree.Node) {
	name, labels, info := doc.Get("metadata", "name"), doc.Get("metadata", "labels"), doc.Get("status", "nodeInfo")
	node := plan.Node{
		Name:         name.Text(),
		Addresses:    r.nodeAddresses(doc.Get("status", "addresses")),
		ControlPlane: hasAny(labels, "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/controlplane"),
		Kernel:       info.Get("kernelVersion").Text(),
		Kubelet:      parseVersion(info.Get("kubeletVersion").Text()),
		Source:       source(name),
	}
	if cmp.Or(info.Get("operatingSystem").Text(), labels.Get("kubernetes.io/os").Text()) == string(proxymode.Windows) {
		node.OS = proxymode.Windows
	}
	r.podCIDRs(&node, doc.Get("spec"))
	r.addNode(node)
}

// podCIDRs keeps every block that can be read: one that is dropped could be
// given to another node.
func (r *reader) podCIDRs(node *plan.Node, spec tree.Node) {
	at := r.podCIDRField(spec)
	if isEmpty(at) {
		return
	}
	networks := r.ranges(at, syntax{rules: onePerFamily})
	var prefixes []netip.Prefix
	var spelt []string
	for _, n := range networks {
		if prefix, _ := n.Range.Prefix(); len(prefixes) == 0 || len(prefixes) == 1 && n.Range.Family() != networks[0].Range.Family() {
			prefixes, spelt = append(prefixes, prefix), append(spelt, cmp.Or(n.Written, prefix.String()))
		}
	}
	node.PodCIDRs, _ = cidr.NewDualStack(prefixes...) // They are valid, and one a family.
	node.Unreadable = len(prefixes) < max(1, len(splitList(strings.Join(texts(at), ","))))
	node.Source = source(at)
	if written := strings.Join(spelt, ","); written != node.PodCIDRs.String() {
		node.Written = written
	}
}

// podCIDRField picks as the API server does: podCIDR, if the list differs from it.
func (r *reader) podCIDRField(spec tree.Node) tree.Node {
	one, list := spec.Get("podCIDR"), spec.Get("podCIDRs")
	if !one.Exists() && !list.Exists() {
		r.checkKeys(spec, "podCIDR", "podCIDRs")
		one, list = spec.GetFold("podCIDR"), spec.GetFold("podCIDRs")
	}
	if isEmpty(list) {
		return one
	}
	first, _, _ := strings.Cut(list.Text(), ",")
	if isEmpty(one) || one.Text() == first {
		return list
	}
	a, errA := cidr.ParsePrefixLenient(one.Text())
	if b, errB := cidr.ParsePrefixLenient(first); errA == nil && errB == nil && a == b {
		return list
	}
	r.override("the node's first block", claim{at: one, text: one.Text()}, claim{at: list, text: first})
	return one
}

func (r *reader) nodeAddresses(list tree.Node) []netip.Addr {
	var all []netip.Addr
	for _, wanted := range []string{"InternalIP", "ExternalIP"} {
		for item := range list.Items() {
			if item.Get("type").Text() != wanted {
				continue
			}
			for _, a := range r.addresses(item.Get("address")) {
				all = append(all, a.Addr)
			}
		}
	}
	return distinct(all)
}

// addNode adds a node, or fills in the one that another file has given.
func (r *reader) addNode(node plan.Node) {
	i, repeated := r.nodes[node.Name]
	if !repeated || node.Name == "" {
		r.nodes[node.Name] = len(r.cluster.Nodes)
		r.cluster.Nodes = append(r.cluster.Nodes, node)
		return
	}
	first := &r.cluster.Nodes[i]
	switch {
	case node.PodCIDRs.IsZero() || node.PodCIDRs == first.PodCIDRs:
	case first.PodCIDRs.IsZero():
		first.PodCIDRs, first.Written, first.Source = node.PodCIDRs, node.Written, node.Source
	default:
		r.contradiction(plan.SeverityError, "the pod range of node "+quote(node.Name), nodeClaim(*first), nodeClaim(node))
	}
	if len(first.Addresses) == 0 {
		first.Addresses = node.Addresses
	}
	first.Unreadable, first.ControlPlane = first.Unreadable || node.Unreadable, first.ControlPlane || node.ControlPlane
	first.OS, first.Kernel, first.Kubelet = cmp.Or(first.OS, node.OS), cmp.Or(first.Kernel, node.Kernel), cmp.Or(first.Kubelet, node.Kubelet)
}

func nodeClaim(n plan.Node) claim {
	return claim{at: tree.Node{File: n.Source.File, Line: n.Source.Line, Field: n.Source.Field}, text: n.PodCIDRs.String()}
}
