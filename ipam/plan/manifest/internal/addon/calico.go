package addon

import (
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// calico reads Calico's pools, operator, chart and calico-node.
type calico struct{ *reader.Context }

func newCalico(c *reader.Context) reader.Reader {
	r := calico{c}
	return reader.Reader{
		Kinds: []reader.Kind{
			reader.On(r.pool, "IPPool", "projectcalico.org", "crd.projectcalico.org"),
			reader.On(func(doc tree.Node) { r.installation(doc.Get("spec")) }, "Installation", "operator.tigera.io"),
		},
		ConfigMap: r.windowsConfig, Container: reader.OnContainer(r.container, "calico-node"),
		Values: r.values, Charts: []string{"tigera-operator"},
	}
}

var calicoSyntax = field.Syntax{Component: plan.Calico, Role: plan.RolePod, Rules: field.NoZeros}

func (r calico) pool(doc tree.Node) {
	s := calicoSyntax
	if reader.KindOf(doc).Group == "projectcalico.org" { // What is written straight to the CRD is not validated.
		s = s.With(field.NoHostBits)
	}
	r.AddObject("IPPool", doc.Get("metadata", "name"), r.poolSpec(doc.Get("spec"), s))
}

func (r calico) poolSpec(spec tree.Node, s field.Syntax) []plan.Network {
	var networks []plan.Network
	if uses := spec.Get("allowedUses").Texts(); slices.Equal(uses, []string{"LoadBalancer"}) {
		networks = r.Ranges(spec.Get("cidr"), s.As(plan.RoleLoadBalancer))
	} else {
		networks = r.Sized(r.Ranges(spec.Get("cidr"), s), spec.Get("blockSize"))
	}
	return field.Draining(networks, spec.Get("disabled").IsTrue())
}

// values reads the values of the tigera-operator chart.
func (r calico) values(values tree.Node, _ reader.Chart) bool {
	spec := values.Get("installation")
	if !spec.HasAny("calicoNetwork", "kubernetesProvider") {
		return false
	}
	r.installation(spec)
	return true
}

func (r calico) installation(spec tree.Node) {
	r.Add(r.Ranges(spec.Get("serviceCIDRs"), calicoSyntax.As(plan.RoleService))...)
	network := spec.Get("calicoNetwork")
	onWindows := network.Get("windowsDataplane").Text() == "HNS"
	if onWindows {
		r.Set(statement.WindowsNetwork, network.Get("windowsDataplane").WithText(component.Of(plan.Calico).WindowsNetwork), statement.Default)
	}
	pools := network.Get("ipPools")
	for pool := range pools.Items() {
		networks := r.poolSpec(pool, calicoSyntax)
		r.AddObject("Calico pool", pool.Get("name"), networks)
		r.OperatorPool(statement.NewRanges(pool.Get("cidr"), statement.Config, calicoSyntax, networks))
		if mode := pool.Get("encapsulation"); onWindows && mode.Exists() {
			r.SetTo(statement.WindowsOverlay, strings.HasPrefix(mode.Text(), "VXLAN"), mode, statement.Default)
		}
	}
	isOwn := func(n tree.Node) bool { return !n.Exists() || n.Text() == "Calico" }
	managed := slices.Contains([]string{"EKS", "AKS", "GKE"}, spec.Get("kubernetesProvider").Text())
	if !pools.Exists() && !managed && isOwn(spec.Get("cni", "type")) && isOwn(spec.Get("cni", "ipam", "type")) {
		r.DefaultPool(pools, plan.Calico)
	}
}

// container reads the pools that calico-node makes at its first start.
// Under Canal and host-local IPAM, pods take their addresses from podCIDRs.
func (r calico) container(c reader.Container) {
	if c.IsWindows() || c.Env["USE_POD_CIDR"].IsTrue() || c.Env["CALICO_NETWORKING_BACKEND"].Text() == "none" || c.Env["NO_DEFAULT_POOLS"].IsTrue() {
		return
	}
	for _, f := range field.Families {
		prefix := "CALICO_" + strings.ToUpper(f.String()) + "POOL_"
		r.Add(r.Sized(r.Ranges(c.Env[prefix+"CIDR"], calicoSyntax.Only(f)), c.Env[prefix+"BLOCK_SIZE"])...)
	}
	if !c.Env["CALICO_IPV4POOL_CIDR"].Exists() && !c.IsPatch() {
		r.DefaultPool(c.Node, plan.Calico)
	}
}

// windowsConfig reads the ConfigMap of Calico's Windows DaemonSet.
func (r calico) windowsConfig(_ string, data tree.Node) bool {
	backend := data.Get("CALICO_NETWORKING_BACKEND")
	if !backend.Exists() || !data.HasAny("K8S_SERVICE_CIDR", "CNI_BIN_DIR", "KUBE_NETWORK") {
		return false
	}
	r.Set(statement.WindowsNetwork, backend.WithText(component.Of(plan.Calico).WindowsNetwork), statement.Default)
	r.SetTo(statement.WindowsOverlay, strings.EqualFold(backend.Text(), "vxlan"), backend, statement.Config)
	return true
}
