package kube

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// nodeIPAM reads a controller that takes over from kube-controller-manager's node IPAM.
type nodeIPAM struct {
	*reader.Context
	fileFlag tree.Node // its --pools-file
	hasFile  bool
}

func newNodeIPAM(c *reader.Context) reader.Reader {
	r := &nodeIPAM{Context: c}
	return reader.Reader{
		Marks:     reader.Marks{Signs: "pools+ranges", Tools: "nodeipam node-ipam-controller"},
		Container: reader.OnContainer(r.container, "nodeipam", "node-ipam-controller"),
		Keys:      r.pools, InConfigMap: true,
		Finish: func() {
			if r.fileFlag.Exists() && !r.hasFile {
				r.AddPoolsFile(plan.PoolsFile{Unreadable: field.Source(r.fileFlag)}, r.fileFlag, statement.Entry{})
			}
		},
	}
}

// container reads its flags, which are kube-controller-manager's.
func (r *nodeIPAM) container(c reader.Container) {
	r.fileFlag = r.fileFlag.Or(c.Flags["pools-file"])
	w := bootstrapWorkload(c)
	w.AssignsPodCIDRs = true
	if !c.IsPatch() {
		r.AddBootstrap(w)
	}
	networks := r.Ranges(c.Flags[statement.FlagClusterCIDR], field.Syntax{Component: plan.NodeIPAM, Role: plan.RolePod})
	r.Add(r.sizedByFamily(networks, c.Flags[statement.FlagMaskIPv4], c.Flags[statement.FlagMaskIPv6])...)
	r.SetAllocator(plan.Tolerant)
}

var poolRanges = field.Syntax{Component: plan.NodeIPAM, Role: plan.RolePod, Rules: field.Spans | field.BareAddress | field.NoHostBits | field.NoZeros | field.NoMapped}

// pools reads the pools file of that controller, an ipam.Config.
func (r *nodeIPAM) pools(doc tree.Node) bool {
	pools := slices.Collect(doc.Get("pools").Items())
	isPool := func(pool tree.Node) bool { return pool.Get("name").IsScalar() && pool.Get("ranges").Text() != "" }
	if !slices.ContainsFunc(pools, isPool) {
		return false
	}
	var file plan.PoolsFile
	file.Unreadable = r.FirstUnread(func() {
		r.onlyKeys(doc, "pools", "reserved")
		file.Reserved = r.keptOut(doc.Get("reserved"))
		for _, pool := range pools {
			r.onlyKeys(pool, "name", "ranges", "ipv4Bits", "ipv6Bits", "draining", "manual", "order", "skipEnds", "skipZeroAnd255", "exclude", "nodeSelector")
			if !isPool(pool) {
				r.Invalid(pool.Unquoted(), "nodeipam refuses a pool with no name or no ranges", "give it both")
				continue
			}
			networks := r.sizedByFamily(r.Ranges(pool.Get("ranges"), poolRanges), pool.Get("ipv4Bits"), pool.Get("ipv6Bits"))
			if (pool.Get("skipEnds").IsTrue() || pool.Get("skipZeroAnd255").IsTrue()) && !pool.HasAny("ipv4Bits", "ipv6Bits") {
				for i, n := range networks { // Such a pool gives single addresses.
					networks[i].Bits = n.Range.Family().BitLen()
				}
			}
			r.AddObject("pool", pool.Get("name"), field.Draining(networks, r.isOn(pool.Get("draining"))))
			if options := r.options(pool); !pool.HasOnly("name", "ranges", "ipv4Bits", "ipv6Bits", "draining") {
				file.Pools = append(file.Pools, options)
			}
		}
	})
	r.AddPoolsFile(file, doc.Get("reserved").Or(doc), r.In)
	r.hasFile = true
	r.SetAllocator(plan.Tolerant)
	return true
}

func (r *nodeIPAM) options(pool tree.Node) plan.PoolOptions {
	options := plan.PoolOptions{
		Name: pool.Get("name").Text(), Exclude: r.keptOut(pool.Get("exclude")),
		SkipEnds: r.isOn(pool.Get("skipEnds")), SkipZeroAnd255: r.isOn(pool.Get("skipZeroAnd255")),
	}
	if order := pool.Get("order"); r.Usable(order) && options.Order.UnmarshalText([]byte(order.Text())) != nil {
		r.Invalid(order, "not an order that nodeipam knows", "write one such as lowest, or remove it")
	}
	if manual := pool.Get("manual"); r.isOn(manual) {
		r.Invalid(manual, "nodeipam refuses a manual pool", "use a nodeSelector")
	}
	selector := pool.Get("nodeSelector")
	r.onlyKeys(selector, "matchLabels", "matchExpressions")
	if text := string(selector.JSON()); strings.Contains(text, tree.Placeholder) {
		r.Usable(selector.WithText(tree.Placeholder))
	} else if selector.Exists() && !selector.IsMap() {
		r.Invalid(selector.Unquoted(), "not a label selector", "write matchLabels or matchExpressions under it")
	} else if text != "{}" {
		options.NodeSelector = text
	}
	return options
}

func (r *nodeIPAM) isOn(n tree.Node) bool { return r.Usable(n) && n.IsTrue() }

func (r *nodeIPAM) keptOut(n tree.Node) (ranges []cidr.Range) {
	for _, network := range r.Ranges(n, poolRanges.As(plan.RoleReserved)) {
		ranges = append(ranges, network.Range)
	}
	return ranges
}

// onlyKeys reports the other keys of n, since nodeipam decodes its file strictly.
func (r *nodeIPAM) onlyKeys(n tree.Node, keys ...string) {
	for key, value := range n.Entries() {
		if !slices.Contains(keys, key) {
			r.Invalid(value.Unquoted(), "not a key of a pools file, so it was not read", "write one of "+strings.Join(keys, ", "))
		}
	}
}

// sizedByFamily gives each network its family's block length, or else the
// usual default: the controller does not share the cluster's.
func (r *nodeIPAM) sizedByFamily(networks []plan.Network, ipv4, ipv6 tree.Node) []plan.Network {
	bits := map[cidr.Family]int{cidr.IPv4: r.PrefixLength(ipv4, cidr.IPv4), cidr.IPv6: r.PrefixLength(ipv6, cidr.IPv6)}
	for i, n := range networks {
		networks[i].Bits = cmp.Or(bits[n.Range.Family()], component.NodeMask.Of(n.Range.Family()))
	}
	return networks
}
