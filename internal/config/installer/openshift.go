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

// openShift reads OpenShift's install-config.yaml.
type openShift struct{ *reader.Context }

func newOpenShift(c *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Pods: "clusterNetwork", Services: "serviceNetwork", Keys: "machineNetwork", Signs: "baseDomain+platform baseDomain+pullSecret"},
		Keys:  openShift{c}.config,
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
	pods, machines := r.clusterNetwork(r.CheckSpelling(networking.Get("clusterNetwork"))), r.machineNetwork(networking)
	at, s := networking.Get("serviceNetwork"), openShiftSyntax(plan.RoleService).With(field.OnePerFamily)
	r.DefaultRanges(at, s, cidr.IPv4)
	if field.IsDualStack(r.SetRanges(at, statement.Config, s)) {
		for _, list := range [][]plan.Network{pods, machines} {
			if len(list) > 0 && !field.IsDualStack(list) {
				r.Conflict(at, list[0].Source, "OpenShift needs both families in clusterNetwork and machineNetwork too", "add the missing family to "+list[0].Source.Field)
			}
		}
	}
	r.plugin(networking, machines)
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

// clusterNetwork reads the pod ranges, each of which has a block size.
func (r openShift) clusterNetwork(list tree.Node) []plan.Network {
	s := openShiftSyntax(plan.RolePod)
	r.DefaultRanges(list, s, cidr.IPv4)
	if list.IsEmpty() {
		return s.ComponentDefaults(list, cidr.IPv4)
	}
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
	r.PutRanges(statement.NewRanges(list, statement.Config, s, pods))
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

// plugin states the CNI. The default, OVN-Kubernetes, replaces kube-proxy and keeps
// two subnets for itself.
func (r openShift) plugin(networking tree.Node, machines []plan.Network) {
	r.SetAllocator(plan.CNI)
	at := networking.Get("networkType")
	if !at.IsEmpty() && !strings.EqualFold(at.Text(), "OVNKubernetes") {
		bundleCNI(r.Context, at, plan.OpenShift, noCNI)
		return
	}
	r.RunsCNI(at, statement.Default, plan.Plugin{Name: "ovn-kubernetes", IPAM: plan.IPAMPools, Manager: plan.OpenShift})
	r.SetTo(statement.ProxyDisabled, true, at, statement.Default)
	s, internal := openShiftSyntax(plan.RoleReserved), component.Of(plan.OpenShift).DefaultReserved
	var subnets []plan.Network
	if join := networking.Get("ovnKubernetesConfig", "ipv4", "internalJoinSubnet"); join.Exists() {
		subnets, internal = r.Ranges(join, s), internal[1:]
	}
	for _, subnet := range append(subnets, s.Defaults(at, internal...)...) {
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
