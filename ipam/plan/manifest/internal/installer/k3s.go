package installer

import (
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/kube"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// k3s reads the config.yaml of k3s and RKE2.
type k3s struct {
	*reader.Context
	configs []tree.Node // and their drop-ins
}

func newK3s(c *reader.Context) reader.Reader {
	r := &k3s{Context: c}
	return reader.Reader{
		Keys: r.keep, Object: r.rancherCluster, Finish: r.finish,
	}
}

// The keys by which a config.yaml of k3s or RKE2 is told.
const (
	k3sServerKeys = "cluster-cidr service-cidr cluster-dns cluster-init cluster-domain tls-san advertise-address " +
		"write-kubeconfig-mode flannel-backend flannel-ipv6-masq disable-kube-proxy disable-network-policy " +
		"disable-cloud-controller kube-apiserver-arg kube-controller-manager-arg kube-scheduler-arg " +
		"datastore-endpoint secrets-encryption etcd-expose-metrics etcd-snapshot-schedule-cron agent-token"
	k3sAgentKeys = "node-ip node-external-ip node-label node-taint kubelet-arg kube-proxy-arg flannel-iface"
)

func isK3sServer(config field.Flags) bool {
	firstCNI, _, _ := strings.Cut(config["cni"].Text(), ",")
	return config.HasAny(k3sServerKeys) || cniName(firstCNI) != "" ||
		slices.ContainsFunc(config["disable"].Texts(), func(name string) bool {
			return name == "traefik" || name == "servicelb" || strings.HasPrefix(name, "rke2-")
		})
}

// cniName returns RKE2's spelling of a CNI, or "" if it has no such CNI.
func cniName(text string) string {
	for _, name := range []string{"none", "canal", "calico", "cilium", "flannel", "multus"} {
		if field.SameWord(text, name) {
			return name
		}
	}
	return ""
}

func (r *k3s) rke2CNI(n tree.Node) {
	for item := range n.Items() {
		for _, written := range field.SplitList(item.Text()) {
			name := cniName(written)
			if name != "" && name != written && !field.IsPlaceholder(written) {
				r.Misspelling(plan.SeverityError, item.WithText(written), name)
			}
			if name == "calico" {
				r.RunsCNI(n, statement.Default, plan.Plugin{Name: plan.Calico, IPAM: plan.IPAMPools, Manager: plan.RKE2})
			}
		}
	}
}

// keep keeps a config.yaml until its drop-ins are known.
func (r *k3s) keep(doc tree.Node) bool {
	config := field.Flags{}
	for key, value := range doc.Entries() {
		config[strings.TrimSuffix(key, "+")] = value
	}
	joins := strings.HasPrefix(config["server"].Text(), "https://") && config.HasAny("token token-file")
	if !joins && !isK3sServer(config) && !config.HasAny(k3sAgentKeys) {
		return false
	}
	r.CheckKeys(doc, "cluster-cidr", "service-cidr", "cluster-dns", "node-ip")
	r.configs = append(r.configs, doc)
	return true
}

// rancherCluster reads the config.yaml that Rancher gives to each machine.
func (r *k3s) rancherCluster(doc tree.Node, k reader.GroupKind) bool {
	spec := doc.Get("spec")
	if k != (reader.GroupKind{Group: "provisioning.cattle.io", Kind: "Cluster"}) || !spec.Get("rkeConfig").IsMap() {
		return false
	}
	if r.SameCluster(plan.RKE2, doc.Get("metadata", "name")) {
		r.SetVersion(statement.ClusterVersion, spec.Get("kubernetesVersion"), statement.Config)
		r.keep(spec.Get("rkeConfig", "machineGlobalConfig"))
		r.Values(spec.Get("rkeConfig", "chartValues", "rke2-cilium"), reader.Chart{Name: "rke2-cilium"})
	}
	return true
}

// k3sConfig reads a merged config, of which doc is the first file.
func (r *k3s) k3sConfig(config field.Flags, doc tree.Node, rank statement.Rank) {
	distro := k3sOrRKE2(config, doc.File)
	s := field.Syntax{Component: distro, Rules: field.Commas | field.OnePerFamily | field.NoZeros}
	r.SetRanges(config["cluster-cidr"], rank, s.As(plan.RolePod))
	r.SetRanges(config["service-cidr"], rank, s.As(plan.RoleService))
	if rank == statement.Config && isK3sServer(config) {
		family := cidr.IPv4
		if nodeIPs := r.Addresses(config["node-ip"]); len(nodeIPs) > 0 && nodeIPs[0].Is6() {
			family = cidr.IPv6
		}
		r.DefaultRanges(doc.Get("cluster-cidr"), s.As(plan.RolePod), family)
		r.DefaultRanges(doc.Get("service-cidr"), s.As(plan.RoleService), family)
	}

	r.DNS(config["cluster-dns"])
	r.NodeIP(config["node-ip"], distro)
	r.NodeIP(config["node-external-ip"], "") // No rule of the installer is about it.
	r.AddAddresses(config["advertise-address"], plan.Network{Role: plan.RoleNode, Component: distro, Advertised: true})
	kube.APIServerFlags(r.Context, k3sArgs(config["kube-apiserver-arg"]), rank)
	kube.ControllerManagerFlags(r.Context, k3sArgs(config["kube-controller-manager-arg"]), rank)
	kube.KubeletFlags(r.Context, k3sArgs(config["kubelet-arg"]), distro)

	proxy := k3sArgs(config["kube-proxy-arg"])
	kube.ProxyFlags(r.Context, proxy, kube.ProxyOS(proxy), rank)
	r.SetBool(statement.ProxyDisabled, config["disable-kube-proxy"], rank)
	kube.DefaultProxyMode(r.Context, doc, distro)
	r.rke2CNI(config["cni"])
}

func k3sOrRKE2(config field.Flags, file string) plan.Component {
	hints := file + " " + strings.Join(config["disable"].Texts(), " ")
	if config.HasAny("cni profile") || strings.Contains(hints, "rke2") || strings.HasSuffix(config["server"].Text(), ":9345") {
		return plan.RKE2
	}
	return plan.K3s
}

// k3sArgs reads "name=value" items. A bare name is true, "name+=" appends to
// the value and "name-=" prepends.
func k3sArgs(list tree.Node) field.Flags {
	parts, places := map[string][2][]string{}, map[string]tree.Node{}
	for item := range list.Items() {
		name, value, hasValue := strings.Cut(strings.TrimLeft(item.Text(), "-"), "=")
		if !hasValue {
			value = "true"
		}
		bare := strings.TrimRight(name, "+-")
		front, back := parts[bare][0], parts[bare][1]
		switch name[len(bare):] {
		case "+":
			back = append(back, value)
		case "-":
			front = append(front, value)
		default:
			front, back = nil, []string{value}
		}
		parts[bare], places[bare] = [2][]string{front, back}, item
	}
	f := field.Flags{}
	for name, part := range parts {
		slices.Reverse(part[0])
		f.Set(list.Field+".", name, places[name].WithText(strings.Join(slices.Concat(part[0], part[1]), ",")))
	}
	return f
}
