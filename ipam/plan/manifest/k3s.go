package manifest

import (
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
	"example.com/cidrplan/proxymode"
)

// The keys by which a config.yaml of k3s or RKE2 is told.
const (
	k3sServerKeys = "cluster-cidr service-cidr cluster-dns cluster-init cluster-domain tls-san advertise-address " +
		"write-kubeconfig-mode flannel-backend flannel-ipv6-masq disable-kube-proxy disable-network-policy " +
		"disable-cloud-controller kube-apiserver-arg kube-controller-manager-arg kube-scheduler-arg " +
		"datastore-endpoint secrets-encryption etcd-expose-metrics etcd-snapshot-schedule-cron agent-token"
	k3sAgentKeys = "node-ip node-external-ip node-label node-taint kubelet-arg kube-proxy-arg flannel-iface"
)

func isK3sServer(config flags) bool {
	firstCNI, _, _ := strings.Cut(config["cni"].Text(), ",")
	return config.hasAny(k3sServerKeys) || cniName(firstCNI) != "" ||
		slices.ContainsFunc(texts(config["disable"]), func(name string) bool {
			return name == "traefik" || name == "servicelb" || strings.HasPrefix(name, "rke2-")
		})
}

// cniName returns RKE2's spelling of a CNI, or "" if it has no such CNI.
func cniName(text string) string {
	for _, name := range []string{"none", "canal", "calico", "cilium", "flannel", "multus"} {
		if sameWord(text, name) {
			return name
		}
	}
	return ""
}

func (r *reader) rke2CNI(n tree.Node) {
	for item := range n.Items() {
		for _, written := range splitList(item.Text()) {
			name := cniName(written)
			if name != "" && name != written && !isPlaceholder(written) {
				r.misspelling(plan.SeverityError, item.WithText(written), name)
			}
			if name == "calico" {
				r.seen.calico = n
			}
		}
	}
}

// deferK3s keeps a config.yaml until its drop-ins are known.
func (r *reader) deferK3s(doc tree.Node) bool {
	config := flags{}
	for key, value := range doc.Entries() {
		config[strings.TrimSuffix(key, "+")] = value
	}
	joins := strings.HasPrefix(config["server"].Text(), "https://") && config.hasAny("token token-file")
	if !joins && !isK3sServer(config) && !config.hasAny(k3sAgentKeys) {
		return false
	}
	r.checkKeys(doc, "cluster-cidr", "service-cidr", "cluster-dns", "node-ip")
	r.k3s = append(r.k3s, doc)
	return true
}

// rancherCluster reads the config.yaml that Rancher gives to each machine.
func (r *reader) rancherCluster(doc tree.Node) bool {
	spec := doc.Get("spec")
	if !spec.Get("rkeConfig").IsMap() {
		return false
	}
	if r.ofThisCluster(plan.RKE2, doc.Get("metadata", "name")) {
		r.claimVersion(clusterVersion, spec.Get("kubernetesVersion"), stated)
		r.deferK3s(spec.Get("rkeConfig", "machineGlobalConfig"))
		r.chartValues(spec.Get("rkeConfig", "chartValues", rke2Cilium), chart{name: rke2Cilium})
	}
	return true
}

// k3sConfig reads a merged config, of which doc is the first file.
func (r *reader) k3sConfig(config flags, doc tree.Node, rank rank) {
	distro := k3sOrRKE2(config, doc.File)
	s := syntax{component: distro, rules: commas | onePerFamily | noZeros}
	r.claimRanges(installerPods, config["cluster-cidr"], rank, s.as(plan.RolePod))
	r.claimRanges(installerServices, config["service-cidr"], rank, s.as(plan.RoleService))
	if rank == stated && isK3sServer(config) {
		pods, services := "10.42.0.0/16", "10.43.0.0/16"
		if nodeIPs := r.addresses(config["node-ip"]); len(nodeIPs) > 0 && nodeIPs[0].Is6() {
			pods, services = "fd00:42::/56", "fd00:43::/112"
		}
		r.claimDefault(installerPods, doc.Get("cluster-cidr"), s.as(plan.RolePod), pods)
		r.claimDefault(installerServices, doc.Get("service-cidr"), s.as(plan.RoleService), services)
	}

	r.dns(config["cluster-dns"])
	r.nodeIP(config["node-ip"], distro)
	r.nodeIP(config["node-external-ip"], "") // No rule of the installer is about it.
	r.addAddresses(config["advertise-address"], plan.Network{Role: plan.RoleNode, Component: distro, Advertised: true})
	r.apiServerFlags(k3sArgs(config["kube-apiserver-arg"]), rank)
	r.controllerManagerFlags(k3sArgs(config["kube-controller-manager-arg"]), rank)
	r.kubeletFlags(k3sArgs(config["kubelet-arg"]), distro)

	proxy := k3sArgs(config["kube-proxy-arg"])
	r.claimProxyFlags(proxy, proxyOS(proxy["proxy-mode"], proxy["network-name"]), rank)
	r.claimBool(proxyDisabled, config["disable-kube-proxy"], rank)
	r.defaultProxyMode(doc, proxymode.IPTables)
	r.rke2CNI(config["cni"])
}

func k3sOrRKE2(config flags, file string) plan.Component {
	hints := file + " " + strings.Join(texts(config["disable"]), " ")
	if config.hasAny("cni profile") || strings.Contains(hints, "rke2") || strings.HasSuffix(config["server"].Text(), ":9345") {
		return plan.RKE2
	}
	return plan.K3s
}

// k3sArgs reads "name=value" items. A bare name is true, "name+=" appends to
// the value and "name-=" prepends.
func k3sArgs(list tree.Node) flags {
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
	f := flags{}
	for name, part := range parts {
		slices.Reverse(part[0])
		f.set(list.Field+".", name, places[name].WithText(strings.Join(slices.Concat(part[0], part[1]), ",")))
	}
	return f
}
