package installer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// openShift reads OpenShift's install-config.yaml, and its Network objects.
type openShift struct{ *reader.Context }

func newOpenShift(c *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Pods: "clusterNetwork", Services: "serviceNetwork", Keys: "machineNetwork", Signs: "baseDomain+platform baseDomain+pullSecret"},
		Keys:  openShift{c}.config, Object: openShift{c}.network,
	}
}

func openShiftSyntax(role plan.Role) field.Syntax {
	return field.Syntax{Component: plan.OpenShift, Role: role, Rules: field.OnePerItem | field.NoHostBits | field.NoZeros}
}

func (r openShift) config(doc tree.Node) bool {
	if !doc.HasAny("baseDomain") || !doc.HasAny("apiVersion") || !doc.HasAny("platform", "networking", "pullSecret") {
		return false
	}
	if !r.SameCluster(plan.OpenShift, doc.Get("metadata", "name")) {
		return true
	}
	networking := doc.Get("networking")
	r.CheckTypes(networking, field.Types{Decoder: "OpenShift", Lists: "serviceNetwork"})
	pods, machines := r.installedPods(networking), r.machineNetwork(networking)
	at, s := networking.Get("serviceNetwork"), openShiftSyntax(plan.RoleService).With(field.OnePerFamily)
	r.DefaultRanges(at, s, cidr.IPv4)
	if field.IsDualStack(r.SetRanges(at, statement.Config, s)) {
		lists := [][]plan.Network{pods, machines}
		if strings.HasPrefix(doc.Get("platform", "aws", "ipFamily").Text(), "DualStack") {
			lists = lists[:1] // Amazon provides the IPv6 machine network.
		}
		for _, list := range lists {
			if len(list) > 0 && !field.IsDualStack(list) {
				r.Conflict(at, list[0].Source, "OpenShift needs both families in clusterNetwork and machineNetwork too", "add the missing family to "+list[0].Source.Field)
			}
		}
	}
	if r.plugin(networking.Get("networkType")) {
		r.ovnSubnets(networking, pods, machines)
	}
	if len(machines) < len(networking.Get("machineNetwork").Texts()) {
		machines = nil // A VIP may be in one that could not be read.
	}
	for name, platform := range doc.Get("platform").Entries() {
		r.vips(name, platform, machines)
	}
	var replicas []tree.Node
	for pool := range tree.Join(doc.Get("controlPlane"), doc.Get("compute")).Items() {
		replicas = append(replicas, pool.Get("replicas"))
	}
	r.ExpectNodes(sumReplicas(replicas), doc.Get("compute"))
	return true
}

// vips reads a platform's VIPs, by the rules of validateAPIAndIngressVIPs in
// openshift/installer pkg/types/validation/installconfig.go.
func (r openShift) vips(name string, platform tree.Node, machines []plan.Network) {
	api, ingress := platform.Get("apiVIPs").Or(platform.Get("apiVIP")), platform.Get("ingressVIPs").Or(platform.Get("ingressVIP"))
	r.AddAddresses(api, plan.Network{Role: plan.RoleVIP, Component: plan.OpenShift})
	const most = 2 // of each kind, in OpenShift. More are read, but not compared.
	apiVIPs, ingressVIPs, isUsers := r.Addresses(api), r.Addresses(ingress), platform.Get("loadBalancer", "type").Text() == "UserManaged"
	apiVIPs = apiVIPs[:min(len(apiVIPs), most)]
	for _, vip := range ingressVIPs {
		if i := slices.IndexFunc(apiVIPs, func(a field.Address) bool { return a.Addr == vip.Addr }); i < 0 {
			r.AddAddresses(vip.At.WithText(vip.String()), plan.Network{Role: plan.RoleLoadBalancer, Name: "ingress", Component: plan.OpenShift})
		} else if !isUsers {
			r.Conflict(vip.At, field.Source(apiVIPs[i].At), "OpenShift refuses an ingress VIP that is the API's too", "give it an address of its own")
		}
	}
	if isUsers || len(machines) == 0 || !slices.Contains([]string{"baremetal", "openstack", "ovirt"}, name) {
		return
	}
	for _, vip := range slices.Concat(apiVIPs, ingressVIPs[:min(len(ingressVIPs), most)]) {
		if !slices.ContainsFunc(machines, func(n plan.Network) bool { return n.Range.Contains(vip.Addr) }) {
			r.Conflict(vip.At, machines[0].Source, "OpenShift refuses a VIP outside machineNetwork, which is "+field.RangesText(machines),
				"set machineNetwork to the subnet of the nodes, and use a free address in it")
		}
	}
}

// installedPods reads the pod ranges of an install-config. hostPrefix has a default only with the whole list.
func (r openShift) installedPods(networking tree.Node) []plan.Network {
	s, list := openShiftSyntax(plan.RolePod), r.CheckSpelling(networking.Get("clusterNetwork"))
	r.DefaultRanges(list, s, cidr.IPv4)
	if list.IsEmpty() {
		return s.ComponentDefaults(list, cidr.IPv4)
	}
	plugin := networking.Get("networkType")
	for entry := range list.Items() {
		if at := entry.Get("hostPrefix"); entry.IsMap() && at.IsEmpty() && (isOVN(plugin) || plugin.Text() == "OpenShiftSDN") {
			r.Refused(at, "missing, and OpenShift needs it in each entry", "add it: 23 is usual for IPv4, and IPv6 takes 64")
		}
	}
	return r.clusterNetwork(list, s, statement.Config)
}

// network reads a Network object. The config's overrides the operator's, and both outlive the
// install-config. One with no address in it is the usual patch of some other setting.
func (r openShift) network(doc tree.Node, k reader.GroupKind) bool {
	ranks := map[string]statement.Rank{"operator.openshift.io": statement.Patch, "config.openshift.io": statement.Running}
	rank, isOurs := ranks[k.Group]
	if !isOurs || k.Kind != "Network" {
		return false
	}
	spec := doc.Get("spec")
	pods, services := r.CheckSpelling(spec.Get("clusterNetwork")), spec.Get("serviceNetwork")
	s := field.Syntax{Component: plan.OpenShift, Rules: field.OnePerItem | field.NoZeros}
	if !pods.IsEmpty() {
		r.clusterNetwork(pods, s.As(plan.RolePod), rank)
		r.plugin(spec.Get("networkType").Or(spec.Get("defaultNetwork", "type")))
	}
	r.SetRanges(services, rank, s.As(plan.RoleService))
	subnets := r.Ranges(statedOVNSubnets(spec.Get("defaultNetwork", "ovnKubernetesConfig")), s.As(plan.RoleReserved))
	r.Add(subnets...)
	return pods.Exists() || services.Exists() || len(subnets) > 0
}

func statedOVNSubnets(config tree.Node) tree.Node {
	all := []tree.Node{config.Get("v4InternalSubnet"), config.Get("v6InternalSubnet")}
	for _, family := range []string{"ipv4", "ipv6"} {
		all = append(all, config.Get(family, "internalJoinSubnet"), config.Get(family, "internalTransitSwitchSubnet"),
			config.Get("gatewayConfig", family, "internalMasqueradeSubnet"))
	}
	return tree.Join(all...)
}

// clusterNetwork reads the pod ranges, each of which has a block size.
func (r openShift) clusterNetwork(list tree.Node, s field.Syntax, rank statement.Rank) []plan.Network {
	var pods []plan.Network
	want := map[cidr.Family]int{cidr.IPv6: component.Of(plan.OpenShift).DefaultBits.IPv6}
	for entry := range list.Items() {
		for _, n := range r.Sized(r.Ranges(entry.Get("cidr"), s), entry.Get("hostPrefix")) {
			f := n.Range.Family()
			if want[f] = cmp.Or(want[f], n.Bits); n.Bits != 0 && n.Bits != want[f] {
				r.Refused(entry.Get("hostPrefix"), "OpenShift takes one hostPrefix for all IPv4 ranges, and only 64 for IPv6", "write "+strconv.Itoa(want[f]))
			}
			pods = append(pods, n)
		}
	}
	r.PutRanges(statement.NewRanges(list, rank, s, pods))
	return pods
}

func (r openShift) machineNetwork(networking tree.Node) []plan.Network {
	s, list := openShiftSyntax(plan.RoleNode), networking.Get("machineCIDR").Or(networking.Get("machineNetwork"))
	var machines []plan.Network
	for entry := range r.CheckSpelling(list).Items() {
		machines = append(machines, r.Ranges(entry.Get("cidr").Or(entry), s)...)
	}
	if list.IsEmpty() {
		machines = s.Defaults(list, component.Of(plan.OpenShift).DefaultNetwork)
	}
	r.Add(machines...)
	return machines
}

func isOVN(networkType tree.Node) bool {
	return networkType.IsEmpty() || strings.EqualFold(networkType.Text(), "OVNKubernetes")
}

// plugin states the CNI, and reports whether it is the default, OVN-Kubernetes, which replaces kube-proxy.
func (r openShift) plugin(at tree.Node) bool {
	r.SetAllocator(plan.CNI)
	if !isOVN(at) {
		bundleCNI(r.Context, at, plan.OpenShift, noCNI)
		return false
	}
	r.RunsCNI(at, statement.Default, plan.Plugin{Name: "ovn-kubernetes", IPAM: plan.IPAMPools, Manager: plan.OpenShift})
	r.SetTo(statement.ProxyDisabled, true, at, statement.Default)
	return true
}

// ovnSubnets states the subnets that OVN-Kubernetes keeps for itself in each family of the pods.
// An install-config can move only the first, IPv4's join subnet.
func (r openShift) ovnSubnets(networking tree.Node, pods, machines []plan.Network) {
	s, internal := openShiftSyntax(plan.RoleReserved), component.Of(plan.OpenShift).DefaultReserved
	var subnets []plan.Network
	if join := networking.Get("ovnKubernetesConfig", "ipv4", "internalJoinSubnet"); join.Exists() {
		subnets, internal = r.Ranges(join, s), internal[1:]
	}
	for _, subnet := range append(subnets, s.Defaults(networking.Get("networkType"), internal...)...) {
		if len(pods) > 0 && !field.HasFamily(pods, subnet.Range.Family()) {
			continue
		}
		r.Add(subnet)
		for _, n := range machines {
			if n.Range.Overlaps(subnet.Range) {
				r.Report(plan.SeverityError, "overlap-node-reserved",
					"machineNetwork "+n.Range.String()+" overlaps OVN-Kubernetes' own subnet "+subnet.Range.String()+": OpenShift refuses that",
					"move the nodes or, if that is the join subnet, set ovnKubernetesConfig.ipv4.internalJoinSubnet to a free range", n.Source, subnet.Source)
			}
		}
	}
}
