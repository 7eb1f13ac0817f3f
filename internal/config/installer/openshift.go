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
type openShift struct {
	*reader.Context
	installs bool           // an install-config was read
	ovnPods  []plan.Network // of a Network object, if OVN-Kubernetes runs
	ovn      tree.Node      // the operator's ovnKubernetesConfig
}

func newOpenShift(c *reader.Context) reader.Reader {
	r := &openShift{Context: c}
	return reader.Reader{
		Marks: reader.Marks{Pods: "clusterNetwork", Services: "serviceNetwork", Keys: "machineNetwork", Signs: "baseDomain+platform baseDomain+pullSecret"},
		Keys:  r.config, Object: r.network, Finish: r.finish,
	}
}

func openShiftSyntax(role plan.Role) field.Syntax {
	return field.Syntax{Component: plan.OpenShift, Role: role, Rules: field.OnePerItem | field.NoHostBits | field.NoZeros}
}

func (r *openShift) config(doc tree.Node) bool {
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
	services := r.SetRanges(at, statement.Config, s)
	if field.IsDualStack(services) && len(machines) > 0 && !field.IsDualStack(machines) && !cloudAddsIPv6(doc.Get("platform")) {
		r.Conflict(at, machines[0].Source, "OpenShift needs both families in machineNetwork too", "add the missing family to "+machines[0].Source.Field)
	}
	r.installs = true
	if plugin := networking.Get("networkType"); r.plugin(plugin) {
		join := networking.Get("ovnKubernetesConfig", "ipv4", "internalJoinSubnet") // It can move no other.
		r.Add(r.Ranges(join, openShiftSyntax(plan.RoleReserved))...)
		r.Add(ovnDefaults(plugin, []tree.Node{join}, pods)...)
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

// cloudAddsIPv6 reports whether the platform provides the IPv6 machine network, as AWS does.
func cloudAddsIPv6(platforms tree.Node) bool {
	for _, platform := range platforms.Entries() {
		if strings.HasPrefix(platform.Get("ipFamily").Text(), "DualStack") {
			return true
		}
	}
	return false
}

// vips reads a platform's VIPs, by the rules of validateAPIAndIngressVIPs in
// openshift/installer pkg/types/validation/installconfig.go.
func (r *openShift) vips(name string, platform tree.Node, machines []plan.Network) {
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
func (r *openShift) installedPods(networking tree.Node) []plan.Network {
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

// clusterNetwork reads the pod ranges, each of which has a block size.
func (r *openShift) clusterNetwork(list tree.Node, s field.Syntax, rank statement.Rank) []plan.Network {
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

func (r *openShift) machineNetwork(networking tree.Node) []plan.Network {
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
func (r *openShift) plugin(at tree.Node) bool {
	r.SetAllocator(plan.CNI)
	if !isOVN(at) {
		bundleCNI(r.Context, at, plan.OpenShift, noCNI)
		return false
	}
	r.RunsCNI(at, statement.Default, plan.Plugin{Name: "ovn-kubernetes", IPAM: plan.IPAMPools, Manager: plan.OpenShift})
	r.SetTo(statement.ProxyDisabled, true, at, statement.Default)
	return true
}
