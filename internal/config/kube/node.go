package kube

import (
	"cmp"
	"net/netip"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// nodes reads Node objects, however they were cut out of a dump.
type nodes struct{ *reader.Context }

func newNodes(c *reader.Context) reader.Reader {
	r := nodes{c}
	return reader.Reader{
		Marks:  reader.Marks{Pods: "podCIDR podCIDRs", Signs: "nodeInfo items+kubeletVersion"},
		Kinds:  []reader.Kind{reader.On(r.node, "Node", "")},
		Object: r.misspelled, Keys: r.kindless, Item: r.bare,
	}
}

// misspelled reads a node whose kind is wrong, so that its block is not given to another.
func (r nodes) misspelled(doc tree.Node, k reader.GroupKind) bool {
	isLikeNode := holdsBlock(doc) || hasNodeStatus(doc) || k.Kind == "Node" || tree.NearMiss(k.Kind, "Node")
	if strings.Contains(k.Group, ".") || !doc.Get("metadata").IsMap() || !isLikeNode {
		return false
	}
	r.Misspelling(plan.SeverityWarning, doc.Get("kind"), "kind: Node and apiVersion: v1")
	r.node(doc)
	return true
}

// bare reads an item of a list that has nothing but what a new Node has.
func (r nodes) bare(item tree.Node) bool {
	if !item.Get("metadata", "name").IsScalar() || reader.KindOf(item) != (reader.GroupKind{}) || !item.HasOnly("apiVersion", "metadata", "spec", "status") ||
		!item.Get("spec").HasOnly("providerID", "externalID", "configSource", "taints", "unschedulable", "podCIDR", "podCIDRs") {
		return false
	}
	r.node(item)
	return true
}

// kindless reads an item that was cut out of a raw NodeList.
func (r nodes) kindless(doc tree.Node) bool {
	if !doc.Get("metadata").IsMap() || !holdsBlock(doc) && !hasNodeStatus(doc) {
		return false
	}
	r.node(doc)
	return true
}

func hasNodeStatus(doc tree.Node) bool {
	status := doc.Get("status")
	return status.HasAny("nodeInfo") || doc.Get("apiVersion").Text() == "v1" && status.HasAny("addresses")
}

func holdsBlock(doc tree.Node) bool {
	spec := doc.Get("spec")
	return spec.GetFold("podCIDR").Exists() || spec.GetFold("podCIDRs").Exists()
}

func (r nodes) node(doc tree.Node) {
	name, labels, info := doc.Get("metadata", "name"), doc.Get("metadata", "labels"), doc.Get("status", "nodeInfo")
	node := plan.Node{
		Name:         name.Text(),
		Addresses:    r.NodeAddresses(doc.Get("status", "addresses"), "address"),
		ControlPlane: labels.HasAny("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/controlplane"),
		Kernel:       info.Get("kernelVersion").Text(),
		Kubelet:      field.ParseVersion(info.Get("kubeletVersion").Text()),
		Source:       field.Source(name),
	}
	if cmp.Or(info.Get("operatingSystem").Text(), labels.Get("kubernetes.io/os").Text()) == string(proxymode.Windows) {
		node.OS = proxymode.Windows
	}
	r.podCIDRs(&node, r.orMisspelled(doc.Get("spec")))
	r.AddNode(node)
}

// podCIDRs keeps every block that can be read: one that is dropped could be
// given to another node.
func (r nodes) podCIDRs(node *plan.Node, spec tree.Node) {
	at := r.podCIDRField(spec)
	if at.IsEmpty() {
		return
	}
	r.CheckTypes(spec, field.Types{Decoder: field.APIServer, Lists: "podCIDRs", Strings: "podCIDR"})
	networks := r.Ranges(at, field.Syntax{Rules: field.OnePerFamily})
	var prefixes []netip.Prefix
	var spellings []string
	for _, n := range networks {
		if prefix, _ := n.Range.Prefix(); len(prefixes) == 0 || len(prefixes) == 1 && n.Range.Family() != networks[0].Range.Family() {
			prefixes, spellings = append(prefixes, prefix), append(spellings, cmp.Or(n.Written, prefix.String()))
		} else {
			n.Role = plan.RolePod
			r.Hold(node.Name, n)
		}
	}
	node.PodCIDRs, _ = cidr.NewDualStack(prefixes...) // They are valid, and one per family.
	node.Unreadable = len(prefixes) < max(1, len(field.SplitList(strings.Join(at.Texts(), ","))))
	node.Source = field.Source(at)
	if written := strings.Join(spellings, ","); written != node.PodCIDRs.String() {
		node.Written = written
	}
}

// orMisspelled reads on past a misspelled key, so that a block under it stays held.
func (r nodes) orMisspelled(n tree.Node) tree.Node {
	if written, _ := r.CheckSpelling(n).Misspelled(); written.Exists() {
		return written
	}
	return n
}

// podCIDRField picks as the API server does: podCIDR, if the list differs from it.
func (r nodes) podCIDRField(spec tree.Node) tree.Node {
	one, list := spec.Get("podCIDR"), spec.Get("podCIDRs")
	if !one.Exists() && !list.Exists() {
		if written, _ := one.Misspelled(); written.IsScalar() {
			return r.orMisspelled(one)
		}
		return r.orMisspelled(list.Or(one))
	}
	if list.IsEmpty() {
		return one
	}
	first, _, _ := strings.Cut(list.Text(), ",")
	if one.IsEmpty() || one.Text() == first {
		return list
	}
	a, errA := cidr.ParsePrefixLenient(one.Text())
	if b, errB := cidr.ParsePrefixLenient(first); errA == nil && errB == nil && a == b {
		return list
	}
	r.Override("the node's first block", statement.Value{At: one, Text: one.Text()}, statement.Value{At: list, Text: first})
	return one
}
