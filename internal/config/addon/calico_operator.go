package addon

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

// An installation is the config of Calico's operator. Its rules are in
// tigera/operator pkg/controller/ippool/defaults.go.
type installation struct {
	spec    tree.Node
	partial bool // more of it is elsewhere
	running bool // it has pools already
}

func (r *calico) installationObject(doc tree.Node) {
	// The operator writes the status only once pools exist.
	r.installations = append(r.installations, installation{spec: doc.Get("spec"), running: doc.Get("status").HasAny("computed")})
}

// values reads the values of the tigera-operator chart.
func (r *calico) values(values tree.Node, from reader.Chart) bool {
	spec := values.Get("installation")
	if !spec.HasAny("calicoNetwork", "kubernetesProvider") && (!spec.IsMap() || from.Name != "tigera-operator" && !values.HasAny("tigeraOperator")) {
		return false
	}
	if !spec.Get("enabled").IsFalse() {
		r.installations = append(r.installations, installation{spec: spec, partial: from.Partial})
	}
	return true
}

// operatorPools adds the ranges that the installations state, and returns the pools'.
func (r *calico) operatorPools() map[cidr.Range]bool {
	managed := map[cidr.Range]bool{}
	for i := range r.installations {
		in := &r.installations[i]
		r.Add(r.Ranges(in.spec.Get("serviceCIDRs"), calicoSyntax.As(plan.RoleService))...)
		windows := in.spec.Get("calicoNetwork", "windowsDataplane")
		if windows.Text() == "HNS" {
			r.Set(statement.WindowsNetwork, windows.WithText(component.Of(plan.Calico).WindowsNetwork), statement.Default)
		}
		var all []plan.Network
		for pool := range r.CheckSpelling(in.spec.Get("calicoNetwork", "ipPools")).Items() {
			networks := r.poolSpec(pool, calicoSyntax)
			r.checkEncapsulation(in.spec, pool, networks)
			// A dump has the name that the operator gave to a pool that the values leave unnamed.
			if len(networks) == 0 || !managed[networks[0].Range] {
				r.AddObject("Calico pool", pool.Get("name"), networks)
			}
			all = append(all, networks...)
			if mode := pool.Get("encapsulation"); windows.Text() == "HNS" && mode.Exists() {
				r.SetTo(statement.WindowsOverlay, strings.HasPrefix(mode.Text(), "VXLAN"), mode, statement.Default)
			}
		}
		refuseRepeats(r.Parser, slices.DeleteFunc(slices.Clone(all), func(n plan.Network) bool { return n.Name != "" }))
		for _, n := range all {
			managed[n.Range], in.running = true, in.running || n.Draining // Only a pool that was in use is drained.
		}
	}
	return managed
}

// checkEncapsulation reports a load-balancer pool that has any. Under Calico's own
// CNI plugin, the operator gives an IPv4 pool IPIP by default.
func (r *calico) checkEncapsulation(spec, pool tree.Node, networks []plan.Network) {
	if len(networks) == 0 || networks[0].Role != plan.RoleLoadBalancer {
		return
	}
	mode := pool.Get("encapsulation")
	isCalicos := spec.Get("cni", "type").Text() == "Calico" || spec.Get("cni", "type").IsEmpty() && spec.Get("kubernetesProvider").IsEmpty()
	if strings.HasPrefix(mode.Text(), "IPIP") || strings.HasPrefix(mode.Text(), "VXLAN") || mode.IsEmpty() && isCalicos && field.HasFamily(networks, cidr.IPv4) {
		r.Refused(mode.Or(pool.Get("allowedUses")), "Calico's operator creates no pool unless that of a load balancer has the encapsulation None", "set encapsulation: None")
	}
}

// operatorSetting returns the first value that an installation has at a path.
func (r *calico) operatorSetting(path ...string) tree.Node {
	for _, in := range r.installations {
		if n := in.spec.Get(path...); n.Exists() && (n.IsList() || !n.IsEmpty()) {
			return n
		}
	}
	return r.installations[0].spec.Get(path...)
}

func (r *calico) finishOperator() {
	provider, pools := r.operatorSetting("kubernetesProvider").Text(), r.operatorSetting("calicoNetwork", "ipPools")
	cni := cmp.Or(r.operatorSetting("cni", "type").Text(), map[string]string{"EKS": "AmazonVPC", "AKS": "AzureVNET", "GKE": "GKE"}[provider], "Calico")
	plugin := plan.Plugin{Name: plan.Calico, IPAM: plan.IPAMExternal}
	switch cmp.Or(r.operatorSetting("cni", "ipam", "type").Text(), cni) {
	case "Calico":
		plugin.IPAM = plan.IPAMPools
	case "HostLocal", "GKE":
		plugin.IPAM = plan.IPAMPodCIDRs
	}
	if !pools.IsEmpty() {
		plugin.Manager = plan.TigeraOperator
	}
	isNew := cni == "Calico" && !slices.ContainsFunc(r.installations, func(in installation) bool { return in.running })
	chooses := isNew && !pools.Exists() && !slices.ContainsFunc(r.installations, func(in installation) bool { return in.partial })
	plugin.Installing = isNew && len(r.ipPools) == 0 && (chooses || !pools.IsEmpty())
	r.RunsCNI(r.installations[0].spec, statement.Config, plugin)
	if provider == "" { // See AutoDiscoverProvider in pkg/common/discovery.
		picks := statement.CloudPicksPool
		if r.operatorSetting("cni", "type").IsEmpty() && r.operatorSetting("cni", "ipam", "type").IsEmpty() {
			picks = statement.CloudPicksIPAM
		}
		r.SetTo(picks, true, r.installations[0].spec, statement.Default)
	}
	// An IPPool for load balancers or for an outside network is added to a cluster that has its default pool.
	if chooses && plugin.IPAM == plan.IPAMPools && !r.hasPodPool {
		fallback := component.Of(plan.Calico).DefaultPods.IPv4
		if provider == "EKS" {
			fallback = component.Of(plan.Eksctl).OperatorPods
		}
		for _, f := range field.Families {
			r.DefaultPool(calicoDefault(pools, f, fallback))
		}
	}
}
