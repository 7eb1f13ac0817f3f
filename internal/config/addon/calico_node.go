package addon

import (
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// calicoNode holds the settings of calico-node, from its DaemonSet, its pods and
// patches. Its rules are in projectcalico/calico node/pkg/lifecycle/startup/startup.go.
type calicoNode struct {
	at        tree.Node
	image     tree.Node // unless there are only patches, which say nothing by what they lack
	canal     bool
	cniConfig tree.Node // the template of its CNI config
	env       statement.Settings
}

// assignsIPv6 matches the one spelling that cni-plugin/pkg/ipamplugin takes.
var assignsIPv6 = regexp.MustCompile(`"assign_ipv6"\s*:\s*"true"`)

// noneSince is the first Calico that takes "none" for a pool.
var noneSince = proxymode.Version{Major: 3, Minor: 29}

func (n *calicoNode) read(c reader.Container) {
	if c.OS() == proxymode.Windows {
		return
	}
	rank := statement.Patch
	if !c.IsPatch() {
		rank, n.at, n.image = statement.Config, c.Node, c.Get("image")
	}
	n.at = n.at.Or(c.Node)
	n.env.CheckFlags(c.Env, "CALICO_IPV4POOL_CIDR", "CALICO_IPV6POOL_CIDR")
	for name, value := range c.Env {
		n.env.Put(statement.Setting("calico-node's "+name), statement.Value{At: value, Rank: rank, Text: value.Text()})
	}
	for sibling := range c.Pod.Get("containers").Items() {
		n.canal = n.canal || strings.Contains(sibling.Get("name").Text(), "flannel")
	}
}

func (n *calicoNode) get(name string) tree.Node {
	return n.env.GetLoosely(statement.Setting("calico-node's " + name)).Known()
}

func (n *calicoNode) isHostLocal() bool { return strings.Contains(n.cniConfig.Text(), "usePodCidr") }

func (r *calico) finishNode() {
	plugin := plan.Plugin{Name: plan.Calico}
	if r.node.canal {
		plugin.Name = plan.Canal
	}
	switch {
	case r.node.isHostLocal(), r.node.get("USE_POD_CIDR").IsTrue():
		plugin.IPAM = plan.IPAMPodCIDRs
	case r.node.get("CALICO_NETWORKING_BACKEND").Text() != "none": // With "none" it only enforces policy.
		plugin.IPAM = plan.IPAMPools
		for _, f := range field.Families {
			r.nodePool(f)
		}
		if config := r.node.cniConfig; strings.Contains(config.Text(), "calico-ipam") && !assignsIPv6.MatchString(config.Text()) {
			plugin.IPv6 = r.CNISwitch(cidr.IPv6, false, config)
		}
	}
	r.RunsCNI(r.node.at, statement.Config, plugin)
}

// nodePool records the pool of family f that calico-node creates at startup.
func (r *calico) nodePool(f cidr.Family) {
	prefix := "CALICO_" + strings.ToUpper(f.String()) + "POOL_"
	written, ipv6 := r.node.get(prefix+"CIDR"), r.node.get("FELIX_IPV6SUPPORT")
	if none := r.node.get("NO_DEFAULT_POOLS"); strings.EqualFold(none.Text(), "true") {
		if written.Exists() {
			r.Conflict(written, field.Source(none), "calico-node exits if this is set together with NO_DEFAULT_POOLS", "remove one of the two")
		}
		return
	}
	if written.Text() == "none" {
		if v, err := proxymode.ParseVersion(field.ImageTag(r.node.image).Text()); err == nil && v.Compare(noneSince) < 0 {
			r.Refused(written, "calico-node takes this only from "+noneSince.String()+" on, and exits", "set NO_DEFAULT_POOLS instead, and create the IPPools yourself")
		}
		return
	}
	stated := r.Ranges(written, calicoSyntax.Only(f))
	switch {
	case f == cidr.IPv6 && slices.Contains([]string{"false", "0", "no", "n", "f"}, strings.ToLower(ipv6.Text())):
		if written.Exists() {
			r.Report(plan.SeverityWarning, plan.CodeContradiction, field.Describe(written)+", but calico-node creates no IPv6 pool while FELIX_IPV6SUPPORT is off",
				`set FELIX_IPV6SUPPORT to "true"`, field.Source(ipv6), field.Source(written))
		}
	case len(stated) > 0:
		r.FallbackPool(r.Sized(stated, r.node.get(prefix+"BLOCK_SIZE"))[0])
	case !written.Exists() && r.node.image.Exists():
		pool := calicoDefault(r.node.at, f, component.Of(plan.Calico).DefaultPods.IPv4)
		pool.Pool.Bits, pool.AvoidsHosts = r.PrefixLength(r.node.get(prefix+"BLOCK_SIZE"), f), true
		r.DefaultPool(pool)
	}
}
