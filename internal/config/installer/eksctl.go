package installer

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// eksctl reads eksctl's ClusterConfig. Pods get their addresses from the VPC, and
// EKS picks the service range unless one is given.
type eksctl struct{ *reader.Context }

func newEksctl(c *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Services: "serviceIPv4CIDR"},
		Kinds: []reader.Kind{reader.On(eksctl{c}.cluster, "ClusterConfig", "eksctl.io")},
	}
}

func (r eksctl) cluster(doc tree.Node) {
	if !r.SameCluster(plan.Eksctl, doc.Get("metadata", "name")) {
		return
	}
	r.SetVersion(statement.ClusterVersion, doc.Get("metadata", "version"), statement.Config)
	s, network := field.Syntax{Component: plan.Eksctl, Role: plan.RoleNode, Rules: field.NoZeros}, doc.Get("kubernetesNetworkConfig")
	services, family := network.Get("serviceIPv4CIDR"), network.Get("ipFamily")
	r.SetRanges(services, statement.Config, s.As(plan.RoleService).Only(cidr.IPv4))
	if strings.EqualFold(family.Text(), "IPv6") && !services.IsEmpty() {
		r.Conflict(services, field.Source(family), "eksctl refuses it in an IPv6 cluster", "remove it")
	}
	r.vpc(doc.Get("vpc"), s)
	for remote := range doc.Get("remoteNetworkConfig", "remoteNodeNetworks").Items() {
		r.Add(r.Ranges(remote.Get("cidrs"), s)...)
	}
	for remote := range doc.Get("remoteNetworkConfig", "remotePodNetworks").Items() {
		r.Add(r.Ranges(remote.Get("cidrs"), field.Syntax{Role: plan.RolePod})...)
	}
	r.SetAllocator(plan.CNI)
	if off := doc.Get("addonsConfig", "disableDefaultAddons"); off.IsTrue() {
		bundleCNI(r.Context, off, plan.Eksctl, noCNI)
	} else {
		r.RunsCNI(doc.Get("kind"), statement.Default, plan.Plugin{Name: "vpc", IPAM: plan.IPAMExternal, Manager: plan.Eksctl})
	}
}

// vpc reads the VPC's range or else, of one that exists, those of its subnets.
func (r eksctl) vpc(vpc tree.Node, s field.Syntax) {
	switch at := r.CheckSpelling(vpc.Get("cidr")); {
	case !at.IsEmpty():
		r.Add(r.Ranges(at, s)...)
	case !vpc.HasAny("id", "subnets"):
		r.Add(s.Defaults(at, component.Of(plan.Eksctl).DefaultNetwork)...)
	default:
		for _, subnets := range vpc.Get("subnets").Entries() {
			for _, subnet := range subnets.Entries() {
				r.Add(r.Ranges(subnet.Get("cidr"), s)...)
			}
		}
	}
}
