package installer

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// talos reads Talos' machine configs, their patches, and talhelper's config.
type talos struct {
	*reader.Context
	whole tree.Node // the last whole machine config
	base  tree.Node // that, or talhelper's config
	nodes []*talosNode
	own   statement.Settings // those that only Talos merges

	machines, documents []statement.Value // configs and patches, by their rank
	removed             map[string]bool   // the paths that JSON patches remove
}

func newTalos(c *reader.Context) reader.Reader {
	r := &talos{Context: c, own: statement.NewSettings(c.Parser), removed: map[string]bool{}}
	return reader.Reader{
		Marks: reader.Marks{
			Pods: "podSubnets clusterPodNets", Services: "serviceSubnets clusterSvcNets",
			Signs: `machine+network machine+kubelet machine+install machine+certSANs machine+sysctls machine+features machine+registries
	machine+nodeLabels machine+token cluster+network+cni cluster+dnsDomain cluster+proxy cluster+controlPlane cluster+apiServer
	cluster+controllerManager inlineManifests extraManifests allowSchedulingOnControlPlanes talosVersion`,
		},
		Kinds: []reader.Kind{reader.On(r.document, talosKinds, "")},
		Keys:  func(doc tree.Node) bool { return r.machine(doc) || r.resource(doc) || r.talhelper(doc) },
		Item:  r.operation, Finish: r.finish,
	}
}

const talosCNI statement.Setting = "the CNI that Talos deploys"

func (r *talos) finish() {
	if cni := r.own.GetLoosely(talosCNI); cni.Text != "" {
		bundleCNI(r.Context, cni.At, plan.Talos, cni.Text)
	} else if !cni.Exists() && r.base.Exists() {
		bundleCNI(r.Context, r.base, plan.Talos, "")
	}
	r.nodeFamilies()
	r.checkReplacedSections()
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
		cluster.HasAny("inlineManifests", "extraManifests", "allowSchedulingOnControlPlanes") ||
		deletesSection(doc)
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
		rank, r.whole, r.base = statement.Config, doc, doc
		r.defaults(network.Get("podSubnets"), network.Get("serviceSubnets"), cidr.IPv4)
	}
	r.machines = append(r.machines, statement.Value{At: doc, Rank: rank})
	if role := machine.Get("type"); role.Exists() {
		r.startNode(doc, role.Text() != "worker")
	}
	r.release(field.ImageTag(machine.Get("install", "image")))
	r.own.Set(talosCNI, kept(network.Get("cni", "name")), rank)
	r.CheckTypes(network, field.Types{Decoder: "Talos", Lists: "podSubnets serviceSubnets"})
	r.subnets(network.Get("podSubnets"), network.Get("serviceSubnets"), rank, talosSyntax(""))
	r.Endpoint(cluster.Get("controlPlane", "endpoint"), plan.Talos)
	r.APIPort(cluster.Get("controlPlane", "localAPIServerPort"))
	r.apiServer(cluster.Get("apiServer"), rank)
	kube.ControllerManagerFlags(r.Context, talosArgs(cluster.Get("controllerManager")), rank)
	r.MarkMinor(cluster.Get("proxy", "disabled")) // If that is unknown, kube-proxy is checked as if it ran.
	r.SetBool(statement.ProxyDisabled, kept(cluster.Get("proxy", "disabled")), rank)
	proxy, args := cluster.Get("proxy"), talosArgs(cluster.Get("proxy"))
	args["proxy-mode"] = args["proxy-mode"].Or(kept(proxy.Get("mode")))
	r.proxy(proxy, args, rank)
	r.kubelet(machine.Get("kubelet"))
	r.interfaces(machine.Get("network", "interfaces"))
	r.inlineManifests(cluster)
	return true
}

func (r *talos) inlineManifests(parent tree.Node) {
	for inline := range parent.Get("inlineManifests").Items() {
		if contents := inline.Get("contents"); !strings.HasPrefix(contents.Text(), "@") { // To talhelper, that names a file.
			r.Manifests(contents)
		}
	}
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

// kept returns n, unless it is a patch directive that deletes the field.
func kept(n tree.Node) tree.Node {
	for item := range n.Items() {
		if item.Get("$patch").Exists() {
			return tree.Node{}
		}
	}
	return n
}

// talosArgs reads a program's extraArgs, in which a list repeats its flag.
func talosArgs(program tree.Node) field.Flags {
	f, args := field.Flags{}, program.Get("extraArgs")
	for name, values := range args.Entries() {
		for value := range kept(values).Items() {
			f.Set(args.Field+".", name, value)
		}
	}
	return f
}

func (r *talos) defaults(pods, services tree.Node, f cidr.Family) {
	r.DefaultRanges(pods, talosSyntax(plan.RolePod), f)
	r.DefaultRanges(services, talosSyntax(plan.RoleService), f)
}

// release reads the version of Talos itself. From 1.14 it always sets the node masks.
func (r *talos) release(n tree.Node) {
	if field.ParseVersion(n.Text()).Minor >= 14 {
		passesMasks(r.Context, n, plan.TalosNetwork)
	}
}

func (r *talos) subnets(pods, services tree.Node, rank statement.Rank, s field.Syntax) {
	r.SetRanges(kept(pods), rank, s.As(plan.RolePod))
	r.SetRanges(kept(services), rank, s.As(plan.RoleService))
}

func (r *talos) apiServer(n tree.Node, rank statement.Rank) {
	r.SetVersion(statement.ClusterVersion, field.ImageTag(n.Get("image")), rank)
	kube.APIServerFlags(r.Context, talosArgs(n), rank)
}

func (r *talos) proxy(n tree.Node, flags field.Flags, rank statement.Rank) {
	r.SetVersion(statement.ProxyField(proxymode.Linux, statement.PathVersion), field.ImageTag(n.Get("image")), rank)
	kube.ProxyFlags(r.Context, flags, proxymode.Linux, rank)
	if n.Exists() {
		kube.ProxyInstaller(r.Context, proxymode.Linux, n, plan.Talos)
	}
}

func (r *talos) kubelet(n tree.Node) {
	r.DNS(kept(n.Get("clusterDNS")))
	kube.KubeletFlags(r.Context, talosArgs(n), plan.Talos)
	kube.KubeletConfig(r.Context, n.Get("extraConfig").Or(n.Get("config")))
	r.validSubnets(n.Get("nodeIP", "validSubnets"))
}

// operation reads an operation of a JSON patch to a machine config.
func (r *talos) operation(doc tree.Node) bool {
	if doc.Get("op").Text() == "remove" {
		r.removed[doc.Get("path").Text()] = true
	}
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
	family := cidr.IPv4
	if strings.Contains(doc.Get("endpoint").Text(), "//[") {
		family = cidr.IPv6
	}
	r.defaults(doc.Get("clusterPodNets"), doc.Get("clusterSvcNets"), family)
	r.base = doc
	r.own.Set(talosCNI, doc.Get("cniConfig", "name"), statement.Config)
	r.release(doc.Get("talosVersion"))
	r.inlineManifests(doc)
	r.SetVersion(statement.ClusterVersion, doc.Get("kubernetesVersion"), statement.Config)
	r.Endpoint(doc.Get("endpoint"), plan.Talos)
	for group := range tree.Join(doc, doc.Get("controlPlane"), doc.Get("worker"), doc.Get("nodes")).Items() {
		if group.HasAny("hostname") {
			r.startNode(group, group.Get("controlPlane").IsTrue())
		}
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
