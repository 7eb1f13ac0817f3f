package installer

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/kube"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
	"example.com/cidrplan/proxymode"
)

// talos reads Talos' machine configs, their patches, and talhelper's config.
type talos struct {
	*reader.Context
	whole tree.Node // the last whole machine config
}

func newTalos(c *reader.Context) reader.Reader {
	r := &talos{Context: c}
	return reader.Reader{
		Kinds: []reader.Kind{reader.On(r.document, talosKinds, "")},
		Keys:  func(doc tree.Node) bool { return r.machine(doc) || r.resource(doc) || r.talhelper(doc) },
		Item:  r.operation,
	}
}

func talosSyntax(role plan.Role) field.Syntax {
	return field.Syntax{Component: plan.Talos, Role: role, Rules: field.OnePerItem | field.OnePerFamily}
}

func isTalosMachine(doc tree.Node) bool {
	machine, cluster := doc.Get("machine"), doc.Get("cluster")
	return machine.HasAny("network", "kubelet", "install", "certSANs", "sysctls", "features", "registries", "nodeLabels", "token") ||
		machine.IsMap() && doc.Get("version").Text() == "v1alpha1" ||
		cluster.Get("network").HasAny("podSubnets", "serviceSubnets", "cni", "dnsDomain") ||
		cluster.Get("proxy").HasAny("disabled", "mode", "extraArgs", "image") ||
		cluster.Get("controlPlane").HasAny("endpoint") ||
		cluster.Get("apiServer").HasAny("extraArgs", "certSANs", "image") ||
		cluster.Get("controllerManager").HasAny("extraArgs", "image") ||
		cluster.HasAny("inlineManifests", "extraManifests", "allowSchedulingOnControlPlanes")
}

// machine reads a machine config, or a patch to one.
func (r *talos) machine(doc tree.Node) bool {
	if !isTalosMachine(doc) {
		return false
	}
	machine, cluster := doc.Get("machine"), doc.Get("cluster")
	rank, network := statement.Patch, cluster.Get("network")
	if doc.Get("version").Exists() && machine.Get("type").Exists() && cluster.Exists() {
		if !r.SameCluster(plan.Talos, cluster.Get("clusterName")) {
			return true
		}
		rank, r.whole = statement.Config, doc
		r.defaults(network.Get("podSubnets"), network.Get("serviceSubnets"))
	}
	r.CheckKeys(network, "podSubnets", "serviceSubnets")
	r.subnets(network.Get("podSubnets"), network.Get("serviceSubnets"), rank, talosSyntax(""))
	r.Endpoint(cluster.Get("controlPlane", "endpoint"), plan.Talos)
	r.APIPort(cluster.Get("controlPlane", "localAPIServerPort"))
	r.apiServer(cluster.Get("apiServer"), rank)
	kube.ControllerManagerFlags(r.Context, talosArgs(cluster.Get("controllerManager")), rank)
	r.SetBool(statement.ProxyDisabled, kept(cluster.Get("proxy", "disabled")), rank)
	r.proxy(cluster.Get("proxy"), rank)
	r.kubelet(machine.Get("kubelet"))
	r.interfaces(machine.Get("network", "interfaces"))
	for inline := range cluster.Get("inlineManifests").Items() {
		r.Manifests(inline.Get("contents"))
	}
	return true
}

// resource reads what "talosctl get machineconfig -o yaml" prints.
func (r *talos) resource(doc tree.Node) bool {
	if doc.Get("metadata", "type").Text() != "MachineConfigs.config.talos.dev" {
		return false
	}
	r.machine(doc.Get("spec"))
	r.Embedded(doc.Get("spec"), func(inner tree.Node) { r.Document(inner) })
	return true
}

// kept returns n, unless it is a patch's order to delete the field.
func kept(n tree.Node) tree.Node {
	for item := range n.Items() {
		if item.Get("$patch").Exists() {
			return tree.Node{}
		}
	}
	return n
}

func talosArgs(component tree.Node) field.Flags {
	f := field.ExtraArgs(component.Get("extraArgs"))
	for name, value := range f {
		f[name] = kept(value)
	}
	return f
}

func (r *talos) defaults(pods, services tree.Node) {
	r.DefaultRanges(pods, talosSyntax(plan.RolePod), cidr.IPv4)
	r.DefaultRanges(services, talosSyntax(plan.RoleService), cidr.IPv4)
}

func (r *talos) subnets(pods, services tree.Node, rank statement.Rank, s field.Syntax) {
	r.SetRanges(kept(pods), rank, s.As(plan.RolePod))
	r.SetRanges(kept(services), rank, s.As(plan.RoleService))
}

func (r *talos) apiServer(n tree.Node, rank statement.Rank) {
	r.SetVersion(statement.ClusterVersion, field.ImageTag(n.Get("image")), rank)
	kube.APIServerFlags(r.Context, talosArgs(n), rank)
}

func (r *talos) proxy(n tree.Node, rank statement.Rank) {
	r.SetVersion(statement.ProxyField(proxymode.Linux, statement.PathVersion), field.ImageTag(n.Get("image")), rank)
	args := talosArgs(n)
	args["proxy-mode"] = args["proxy-mode"].Or(kept(n.Get("mode")))
	kube.ProxyFlags(r.Context, args, proxymode.Linux, rank)
	kube.ProxyConfig(r.Context, n.Get("config"), rank)
	if n.Exists() {
		kube.DefaultProxyMode(r.Context, n, plan.Talos)
	}
}

func (r *talos) kubelet(n tree.Node) {
	r.DNS(kept(n.Get("clusterDNS")))
	kube.KubeletFlags(r.Context, talosArgs(n), plan.Talos)
	kube.KubeletConfig(r.Context, n.Get("extraConfig").Or(n.Get("config")))
}

func (r *talos) interfaces(list tree.Node) {
	for link := range list.Items() {
		r.linkAddresses(kept(link.Get("addresses")))
		r.linkAddresses(link.Get("cidr"))
		r.AddAddresses(link.Get("vip", "ip"), plan.Network{Role: plan.RoleVIP, Component: plan.Talos})
		r.interfaces(link.Get("vlans"))
	}
}

// linkAddresses reads "address/length" items, each of which gives a node's
// address and the subnet that it is on.
func (r *talos) linkAddresses(list tree.Node) {
	for item := range list.Items() {
		item = item.Get("address").Or(item)
		host, _, hasLength := strings.Cut(item.Text(), "/")
		// Link-local and loopback addresses are on no network that could collide.
		if addr, _ := field.ParseAddress(host); addr.IsLinkLocalUnicast() || addr.IsLoopback() {
			continue
		}
		if !hasLength {
			r.NodeIP(item, plan.Talos)
			continue
		}
		if subnets := r.Ranges(item, field.Syntax{Component: plan.Talos, Role: plan.RoleNode, Rules: field.Gateway}); len(subnets) > 0 {
			r.NodeIP(item.WithText(host), plan.Talos)
			r.Add(subnets...)
		}
	}
}

// operation reads an operation of a JSON patch to a machine config.
func (r *talos) operation(doc tree.Node) bool {
	understood := false
	for patch := range field.MergePatches(doc) {
		understood = r.machine(patch) || understood
	}
	return understood
}

// talhelper reads the talconfig.yaml from which talhelper generates machine configs.
func (r *talos) talhelper(doc tree.Node) bool {
	if !doc.HasAny("clusterPodNets", "clusterSvcNets") && (!doc.HasAny("talosVersion") || !doc.HasAny("nodes")) {
		return false
	}
	if !r.SameCluster(plan.Talos, doc.Get("clusterName")) {
		return true
	}
	r.subnets(doc.Get("clusterPodNets"), doc.Get("clusterSvcNets"), statement.Config, talosSyntax(""))
	r.defaults(doc.Get("clusterPodNets"), doc.Get("clusterSvcNets"))
	r.SetVersion(statement.ClusterVersion, doc.Get("kubernetesVersion"), statement.Config)
	r.Endpoint(doc.Get("endpoint"), plan.Talos)
	for group := range tree.Join(doc, doc.Get("controlPlane"), doc.Get("worker"), doc.Get("nodes")).Items() {
		r.interfaces(group.Get("networkInterfaces"))
		if address := group.Get("ipAddress"); !field.IsHostName(address.Text()) {
			r.NodeIP(address, plan.Talos)
		}
		for patch := range group.Get("patches").Items() {
			if !strings.HasPrefix(patch.Text(), "@") { // That names a file.
				r.Embedded(patch, func(doc tree.Node) { r.Document(doc) })
			}
		}
	}
	return true
}
