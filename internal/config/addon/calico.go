package addon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// calico reads Calico's pools, operator, chart and calico-node. The operator and
// calico-node create pools only if none exists, so all three wait for finish.
type calico struct {
	*reader.Context
	ipPools       []tree.Node
	installations []installation
	node          calicoNode
	hasPodPool    bool // among ipPools, one that takes new users
}

func newCalico(c *reader.Context) reader.Reader {
	r := &calico{Context: c, node: calicoNode{env: statement.NewSettings(c.Parser)}}
	return reader.Reader{
		Marks: reader.Marks{
			Pods:  "ipPools CALICO_IPV4POOL_CIDR CALICO_IPV6POOL_CIDR",
			Signs: "calicoNetwork tigeraOperator cni_network_config CALICO_NETWORKING_BACKEND installation+kubernetesProvider", Tools: "calico-node calico-config",
		},
		Kinds: []reader.Kind{
			reader.On(func(doc tree.Node) { r.ipPools = append(r.ipPools, doc) }, "IPPool", "projectcalico.org", "crd.projectcalico.org"),
			reader.On(r.block, "BlockAffinity IPAMBlock IPReservation", "projectcalico.org", "crd.projectcalico.org"),
			reader.On(r.installationObject, "Installation", "operator.tigera.io"),
		},
		ConfigMap: r.config, Container: reader.OnContainer(r.node.read, "calico-node"),
		Values: r.values, Charts: []string{"tigera-operator"}, Finish: r.finish,
	}
}

var calicoSyntax = field.Syntax{Component: plan.Calico, Role: plan.RolePod, Rules: field.NoZeros}

func (r *calico) finish() {
	managed := r.operatorPools()
	for _, doc := range r.ipPools {
		s := calicoSyntax
		if reader.KindOf(doc).Group == "projectcalico.org" { // What is written straight to the CRD is not validated.
			s = s.With(field.NoHostBits)
		}
		r.Require(doc.Get("spec", "cidr"))
		// The operator matches its pools to IPPools by CIDR, and overwrites them.
		pool := r.poolSpec(doc.Get("spec"), s)
		if len(pool) == 0 || !managed[pool[0].Range] {
			r.AddObject("IPPool", doc.Get("metadata", "name"), pool)
		}
		r.hasPodPool = r.hasPodPool || len(pool) == 0 || pool[0].Role == plan.RolePod && !pool[0].Draining
	}
	switch {
	case len(r.installations) > 0:
		r.finishOperator()
	case r.node.at.Exists():
		r.finishNode()
	case len(r.ipPools) > 0:
		r.RunsCNI(r.ipPools[0].Get("spec"), statement.Config, plan.Plugin{Name: plan.Calico})
	}
}

// block reads what Calico's IPAM has given to a node, or keeps from all.
func (r *calico) block(doc tree.Node) {
	spec := doc.Get("spec")
	r.Hold(phrase.Excerpt(cmp.Or(spec.Get("node").Text(), strings.TrimPrefix(spec.Get("affinity").Text(), "host:"))), r.Ranges(spec.Get("cidr"), calicoSyntax)...)
	r.Hold(doc.Get("metadata", "name").Text(), r.Ranges(spec.Get("reservedCIDRs"), calicoSyntax.As(plan.RoleReserved).With(field.Spans|field.BareAddress))...)
}

// poolSpec reads the spec of an IPPool, or a pool of an Installation.
func (r *calico) poolSpec(spec tree.Node, s field.Syntax) []plan.Network {
	r.CheckTypes(spec, field.Types{Decoder: "Calico", Strings: "cidr", Numbers: "blockSize", Bools: "disabled", Lists: "allowedUses"})
	disabled := spec.Get("disabled").IsTrue() || spec.Get("disableNewAllocations").IsTrue()
	uses := spec.Get("allowedUses")
	if !slices.Contains(uses.Texts(), "LoadBalancer") {
		selectsNoNode := strings.ReplaceAll(spec.Get("nodeSelector").Text(), " ", "") == "!all()"
		return field.Draining(r.Sized(r.Ranges(spec.Get("cidr"), s), spec.Get("blockSize")), disabled || selectsNoNode)
	}
	if len(uses.Texts()) > 1 {
		r.Refused(uses, "Calico refuses LoadBalancer together with another use", "give load balancers a pool of their own")
	}
	networks := field.Draining(r.Ranges(spec.Get("cidr"), s.As(plan.RoleLoadBalancer)), disabled)
	for _, n := range networks {
		prefix, _ := n.Range.Prefix()
		f := n.Range.Family()
		bits := cmp.Or(r.PrefixLength(spec.Get("blockSize"), f), component.Of(plan.Calico).DefaultBits.Of(f))
		if prefix.Bits() > bits && !disabled {
			r.Refused(spec.Get("cidr"), fmt.Sprintf("Calico refuses a pool that is smaller than its /%d blocks", bits), fmt.Sprintf("set blockSize: %d", prefix.Bits()))
		}
	}
	return networks
}

// config reads the ConfigMaps of calico-node, on Linux and on Windows.
func (r *calico) config(_ string, data tree.Node) bool {
	if config := data.Get("cni_network_config"); config.Exists() && !r.node.isHostLocal() { // Of several, any may be the one in use.
		r.node.cniConfig = config
	}
	backend := data.Get("CALICO_NETWORKING_BACKEND")
	if !backend.Exists() || !data.HasAny("K8S_SERVICE_CIDR", "CNI_BIN_DIR", "KUBE_NETWORK") {
		return false
	}
	r.Set(statement.WindowsNetwork, backend.WithText(component.Of(plan.Calico).WindowsNetwork), statement.Default)
	r.SetTo(statement.WindowsOverlay, strings.EqualFold(backend.Text(), "vxlan"), backend, statement.Config)
	return true
}

// calicoDefault returns the pool that is created if n is unset. Only IPv4 has a fallback.
func calicoDefault(n tree.Node, f cidr.Family, fallback string) plan.DefaultPool {
	pool := calicoSyntax.Defaults(n, fallback)[0]
	if f == cidr.IPv6 {
		pool.Range = cidr.Range{}
	}
	return plan.DefaultPool{Family: f, Pool: pool, FollowsPods: true}
}
