package manifest

import (
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
	"example.com/cidrplan/proxymode"
)

func talosSyntax(role plan.Role) syntax {
	return syntax{component: plan.Talos, role: role, rules: onePerItem | onePerFamily}
}

func isTalosMachine(doc tree.Node) bool {
	machine, cluster := doc.Get("machine"), doc.Get("cluster")
	return hasAny(machine, "network", "kubelet", "install", "certSANs", "sysctls", "features", "registries", "nodeLabels", "token") ||
		machine.IsMap() && doc.Get("version").Text() == "v1alpha1" ||
		hasAny(cluster.Get("network"), "podSubnets", "serviceSubnets", "cni", "dnsDomain") ||
		hasAny(cluster.Get("proxy"), "disabled", "mode", "extraArgs", "image") ||
		hasAny(cluster.Get("controlPlane"), "endpoint") ||
		hasAny(cluster.Get("apiServer"), "extraArgs", "certSANs", "image") ||
		hasAny(cluster.Get("controllerManager"), "extraArgs", "image") ||
		hasAny(cluster, "inlineManifests", "extraManifests", "allowSchedulingOnControlPlanes")
}

// talosMachine reads a machine config, or a patch to one.
func (r *reader) talosMachine(doc tree.Node) bool {
	if !isTalosMachine(doc) {
		return false
	}
	machine, cluster := doc.Get("machine"), doc.Get("cluster")
	rank, network := patched, cluster.Get("network")
	if doc.Get("version").Exists() && machine.Get("type").Exists() && cluster.Exists() {
		if !r.ofThisCluster(plan.Talos, cluster.Get("clusterName")) {
			return true
		}
		rank, r.seen.talosConfig, r.seen.talosNetwork = stated, doc, network
		r.talosDefaults(network.Get("podSubnets"), network.Get("serviceSubnets"))
	}
	r.checkKeys(network, "podSubnets", "serviceSubnets")
	r.talosSubnets(network.Get("podSubnets"), network.Get("serviceSubnets"), rank, talosSyntax(""))
	r.endpoint(cluster.Get("controlPlane", "endpoint"), plan.Talos)
	r.apiPort(cluster.Get("controlPlane", "localAPIServerPort"))
	r.talosAPIServer(cluster.Get("apiServer"), rank)
	r.controllerManagerFlags(talosArgs(cluster.Get("controllerManager")), rank)
	r.claimBool(proxyDisabled, kept(cluster.Get("proxy", "disabled")), rank)
	r.talosProxy(cluster.Get("proxy"), rank)
	r.talosKubelet(machine.Get("kubelet"))
	r.talosInterfaces(machine.Get("network", "interfaces"))
	for inline := range cluster.Get("inlineManifests").Items() {
		r.manifests(inline.Get("contents"))
	}
	return true
}

// talosResource reads what "talosctl get machineconfig -o yaml" prints.
func (r *reader) talosResource(doc tree.Node) bool {
	if doc.Get("metadata", "type").Text() != "MachineConfigs.config.talos.dev" {
		return false
	}
	r.talosMachine(doc.Get("spec"))
	r.embedded(doc.Get("spec"), func(inner tree.Node) { r.document(inner) })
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

func talosArgs(component tree.Node) flags {
	f := extraArgs(component.Get("extraArgs"))
	for name, value := range f {
		f[name] = kept(value)
	}
	return f
}

func (r *reader) talosDefaults(pods, services tree.Node) {
	r.claimDefault(installerPods, pods, talosSyntax(plan.RolePod), customaryPods)
	r.claimDefault(installerServices, services, talosSyntax(plan.RoleService), customaryServices)
}

func (r *reader) talosSubnets(pods, services tree.Node, rank rank, s syntax) {
	r.claimRanges(installerPods, kept(pods), rank, s.as(plan.RolePod))
	r.claimRanges(installerServices, kept(services), rank, s.as(plan.RoleService))
}

func (r *reader) talosAPIServer(n tree.Node, rank rank) {
	r.claimVersion(clusterVersion, imageTag(n.Get("image")), rank)
	r.apiServerFlags(talosArgs(n), rank)
}

func (r *reader) talosProxy(n tree.Node, rank rank) {
	r.claimVersion(proxyVersion(proxymode.Linux), imageTag(n.Get("image")), rank)
	args := talosArgs(n)
	args["proxy-mode"] = args["proxy-mode"].Or(kept(n.Get("mode")))
	r.claimProxyFlags(args, proxymode.Linux, rank)
	r.claimProxyConfig(n.Get("config"), rank)
	if n.Exists() {
		r.defaultProxyMode(n, proxymode.NFTables)
	}
}

func (r *reader) talosKubelet(n tree.Node) {
	r.dns(kept(n.Get("clusterDNS")))
	r.kubeletFlags(talosArgs(n), plan.Talos)
	r.kubeletConfig(n.Get("extraConfig").Or(n.Get("config")))
}

func (r *reader) talosInterfaces(list tree.Node) {
	for link := range list.Items() {
		r.linkAddresses(kept(link.Get("addresses")))
		r.linkAddresses(link.Get("cidr"))
		r.addAddresses(link.Get("vip", "ip"), plan.Network{Role: plan.RoleVIP, Component: plan.Talos})
		r.talosInterfaces(link.Get("vlans"))
	}
}

// linkAddresses reads "address/length" items, each of which gives a node's
// address and the subnet that it is on.
func (r *reader) linkAddresses(list tree.Node) {
	for item := range list.Items() {
		item = item.Get("address").Or(item)
		host, _, hasLength := strings.Cut(item.Text(), "/")
		// Link-local and loopback addresses are on no network that could collide.
		if addr, _ := parseAddress(host); addr.IsLinkLocalUnicast() || addr.IsLoopback() {
			continue
		}
		if !hasLength {
			r.nodeIP(item, plan.Talos)
			continue
		}
		if subnets := r.ranges(item, syntax{component: plan.Talos, role: plan.RoleNode, rules: gateway}); len(subnets) > 0 {
			r.nodeIP(item.WithText(host), plan.Talos)
			r.add(subnets...)
		}
	}
}

// talosOperations reads a JSON patch to a machine config.
func (r *reader) talosOperations(doc tree.Node) bool {
	understood := false
	for patch := range mergePatches(doc) {
		understood = r.talosMachine(patch) || understood
	}
	return understood
}

// talhelper reads the talconfig.yaml from which talhelper generates machine configs.
func (r *reader) talhelper(doc tree.Node) bool {
	if !hasAny(doc, "clusterPodNets", "clusterSvcNets") && (!hasAny(doc, "talosVersion") || !hasAny(doc, "nodes")) {
		return false
	}
	if !r.ofThisCluster(plan.Talos, doc.Get("clusterName")) {
		return true
	}
	r.talosSubnets(doc.Get("clusterPodNets"), doc.Get("clusterSvcNets"), stated, talosSyntax(""))
	r.talosDefaults(doc.Get("clusterPodNets"), doc.Get("clusterSvcNets"))
	r.claimVersion(clusterVersion, doc.Get("kubernetesVersion"), stated)
	r.endpoint(doc.Get("endpoint"), plan.Talos)
	for group := range tree.Join(doc, doc.Get("controlPlane"), doc.Get("worker"), doc.Get("nodes")).Items() {
		r.talosInterfaces(group.Get("networkInterfaces"))
		if address := group.Get("ipAddress"); !isHostName(address.Text()) {
			r.nodeIP(address, plan.Talos)
		}
		for patch := range group.Get("patches").Items() {
			if !strings.HasPrefix(patch.Text(), "@") { // That names a file.
				r.embedded(patch, func(doc tree.Node) { r.document(doc) })
			}
		}
	}
	return true
}
