package installer

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// k3s reads the config.yaml of k3s and RKE2.
type k3s struct {
	*reader.Context
	configs     []tree.Node    // and their drop-ins
	last        tree.Node      // the config that was read last
	distro      plan.Component // from the first file that shows it
	server, cni tree.Node      // a server's config, and the setting that names a CNI
}

func newK3s(c *reader.Context) reader.Reader {
	r := &k3s{Context: c}
	return reader.Reader{
		Marks: reader.Marks{Pods: "cluster-cidr", Services: "service-cidr", Signs: k3sServerKeys + " " + k3sAgentKeys + " write-kubeconfig-mode machineGlobalConfig cni server+token server+token-file"},
		Keys:  r.keep, Object: r.rancherCluster, Finish: r.finish,
	}
}

// The keys that identify a config.yaml of k3s or RKE2.
const (
	k3sServerKeys = "cluster-cidr service-cidr cluster-dns cluster-init cluster-domain tls-san advertise-address " +
		"flannel-backend flannel-ipv6-masq disable-kube-proxy disable-network-policy " +
		"disable-cloud-controller kube-apiserver-arg kube-controller-manager-arg kube-controller-arg kube-scheduler-arg " +
		"datastore-endpoint secrets-encryption etcd-expose-metrics etcd-snapshot-schedule-cron agent-token"
	k3sAgentKeys = "node-ip node-external-ip node-label node-taint kubelet-arg kube-proxy-arg flannel-iface"
)

func isK3sServer(config field.Flags) bool {
	firstCNI, _, _ := strings.Cut(config["cni"].Text(), ",")
	// Agents' configs often have this key too, where it has no effect.
	writesKubeconfig := config.HasAny("write-kubeconfig-mode") && !config.HasAny("server")
	return config.HasAny(k3sServerKeys) || writesKubeconfig || cniName(firstCNI) != "" ||
		slices.ContainsFunc(config["disable"].Texts(), func(name string) bool {
			return name == "traefik" || name == "servicelb" || strings.HasPrefix(name, "rke2-")
		})
}

// k3sKeys returns the keys of one file, without the "+" that appends.
func k3sKeys(doc tree.Node) field.Flags {
	config := field.Flags{}
	for key, value := range doc.Entries() {
		config[strings.TrimSuffix(key, "+")] = value
	}
	return config
}

func isK3sConfig(doc tree.Node) bool {
	config := k3sKeys(doc)
	joins := strings.HasPrefix(config["server"].Text(), "https://") && config.HasAny("token token-file")
	return joins || isK3sServer(config) || config.HasAny(k3sAgentKeys+" write-kubeconfig-mode")
}

// keep keeps a config.yaml until its drop-ins are known.
func (r *k3s) keep(doc tree.Node) bool {
	if !isK3sConfig(doc) {
		return false
	}
	r.CheckKeys(doc, "cluster-cidr", "service-cidr", "cluster-dns", "node-ip")
	r.configs, r.distro = append(r.configs, doc), cmp.Or(r.distro, k3sOrRKE2(k3sKeys(doc)))
	return true
}

// rancherCluster reads the config.yaml that Rancher gives to each machine.
func (r *k3s) rancherCluster(doc tree.Node, k reader.GroupKind) bool {
	spec := doc.Get("spec")
	if k != (reader.GroupKind{Group: "provisioning.cattle.io", Kind: "Cluster"}) || !spec.Get("rkeConfig").IsMap() {
		return false
	}
	if r.SameCluster(plan.RKE2, doc.Get("metadata", "name")) {
		r.version(spec.Get("kubernetesVersion"))
		r.keep(spec.Get("rkeConfig", "machineGlobalConfig"))
		for name, values := range spec.Get("rkeConfig", "chartValues").Entries() {
			r.Values(values, reader.Chart{Name: name})
		}
	}
	return true
}

// version reads a release such as v1.33.2+rke2r1, which also names the distribution.
func (r *k3s) version(n tree.Node) {
	r.SetVersion(statement.ClusterVersion, n, statement.Config)
	if strings.Contains(n.Text(), "+rke2") {
		r.distro = plan.RKE2
	}
}

// config reads a merged config, of which doc is the first file. Unless isServer
// is set, its keys have to show that it is a server's.
func (r *k3s) config(config field.Flags, doc tree.Node, rank statement.Rank, isServer bool) {
	distro := cmp.Or(k3sOrRKE2(config), r.distro, plan.K3s)
	s := field.Syntax{Component: distro, Rules: field.Commas | field.OnePerFamily | field.NoZeros}
	stated := slices.Concat(
		r.SetRanges(config["cluster-cidr"], rank, s.As(plan.RolePod)),
		r.SetRanges(config["service-cidr"], rank, s.As(plan.RoleService)))
	if rank == statement.Config && (isServer || isK3sServer(config)) {
		r.server = r.server.Or(doc)
		family := r.defaultFamily(config, stated)
		r.DefaultRanges(doc.Get("cluster-cidr"), s.As(plan.RolePod), family)
		r.DefaultRanges(doc.Get("service-cidr"), s.As(plan.RoleService), family)
	}
	r.addresses(config, distro)
	kube.APIServerFlags(r.Context, k3sArgs(config["kube-apiserver-arg"]), rank)
	if distro == plan.K3s { // RKE2 does not take this older name.
		kube.ControllerManagerFlags(r.Context, k3sArgs(config["kube-controller-arg"]), rank)
	}
	kube.ControllerManagerFlags(r.Context, k3sArgs(config["kube-controller-manager-arg"]), rank)
	kube.KubeletFlags(r.Context, k3sArgs(config["kubelet-arg"]), "")

	proxy := k3sArgs(config["kube-proxy-arg"])
	kube.ProxyFlags(r.Context, proxy, kube.ProxyOS(proxy), max(rank, statement.PerNode))
	r.SetBool(statement.ProxyDisabled, config["disable-kube-proxy"], rank)
	kube.ProxyInstaller(r.Context, proxymode.Linux, doc, distro)
	r.cniSetting(config)
	r.last = doc
}

// k3sOrRKE2 identifies the distribution by a setting that only one of them accepts, or returns "".
func k3sOrRKE2(config field.Flags) plan.Component {
	switch disabled := strings.Join(config["disable"].Texts(), ","); {
	case config.HasAny("cni profile ingress-controller enable-servicelb"), strings.Contains(disabled, "rke2-"),
		strings.HasSuffix(strings.TrimSuffix(config["server"].Text(), "/"), ":9345"):
		return plan.RKE2
	case config.HasAny("flannel-backend flannel-iface flannel-conf flannel-ipv6-masq flannel-external-ip"):
		return plan.K3s
	}
	return ""
}

// k3sArgs reads "name=value" items, each of which becomes a flag. A bare name is
// true, and "name-=" goes before the others of its name.
func k3sArgs(list tree.Node) field.Flags {
	var front, back []tree.Node
	for item := range list.Items() {
		if name, _, _ := strings.Cut(item.Text(), "="); strings.HasSuffix(name, "-") {
			front = append(front, item)
		} else {
			back = append(back, item)
		}
	}
	slices.Reverse(front)
	f := field.Flags{}
	for _, item := range append(front, back...) {
		name, value, hasValue := strings.Cut(item.Text(), "=")
		if !hasValue {
			value = "true"
		}
		f.Set(list.Field+".", strings.Trim(name, "+-"), item.WithText(value))
	}
	return f
}
