package installer

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

const kubesprayVariables = `kube_version ipv4_stack ipv6_stack enable_dual_stack_networks
	kube_pods_subnet kube_pods_subnet_ipv6 kube_service_addresses kube_service_addresses_ipv6
	kube_network_node_prefix kube_network_node_prefix_ipv6 kube_network_plugin kubelet_max_pods
	calico_ipam_host_local calico_pool_cidr calico_pool_cidr_ipv6 calico_pool_blocksize calico_pool_blocksize_ipv6 calico_bpf_enabled
	cilium_ipam_mode cilium_pool_cidr cilium_pool_cidr_ipv6 cilium_pool_mask_size cilium_pool_mask_size_ipv6
	cilium_kube_proxy_replacement cilium_loadbalancer_ip_pools kube_router_run_service_proxy
	kube_proxy_remove kube_proxy_mode kube_proxy_strict_arp kube_proxy_exclude_cidrs kube_proxy_nodeport_addresses
	kube_feature_gates kube_proxy_feature_gates kube_apiserver_feature_gates
	kube_apiserver_port loadbalancer_apiserver kube_vip_enabled kube_vip_address kube_vip_arp_enabled kube_vip_lb_enable
	metallb_enabled metallb_config metallb_ip_range`

// perFamily returns a variable of Kubespray's and the one beside it for IPv6.
func (r *ansible) perFamily(name string) map[cidr.Family]tree.Node {
	return map[cidr.Family]tree.Node{cidr.IPv4: r.get(name), cidr.IPv6: r.get(name + "_ipv6")}
}

func (r *ansible) kubespray() {
	r.kubesprayBalancers()
	at := r.get("kube_pods_subnet", "kube_pods_subnet_ipv6", "kube_service_addresses", "kube_network_plugin")
	if !at.Exists() {
		return
	}
	families := []cidr.Family{cidr.IPv4}
	if r.get("ipv4_stack").IsFalse() {
		families[0] = cidr.IPv6
	} else if r.get("ipv6_stack", "enable_dual_stack_networks").IsTrue() {
		families = field.Families
	}
	ranges := func(role plan.Role, name string) []plan.Network {
		fields := r.perFamily(name)
		for f, n := range fields {
			if !n.Exists() {
				fields[f] = tree.Node{File: at.File, Line: at.Line, Field: name}
			}
		}
		return rangesByFamily(r.Context, field.Syntax{Component: plan.Kubespray, Role: role, Rules: field.NoHostBits | field.OnePerFamily}, fields, families...)
	}
	pods := ranges(plan.RolePod, "kube_pods_subnet")
	ranges(plan.RoleService, "kube_service_addresses")
	passesMasks(r.Context, at, plan.Kubespray)
	for _, f := range families {
		r.Set(statement.InstallerMask(f), r.perFamily("kube_network_node_prefix")[f], statement.Config)
	}
	r.SetVersion(statement.ClusterVersion, r.get("kube_version"), statement.Config)
	r.MaxPods(r.literal("kubelet_max_pods"))
	r.APIPort(r.literal("kube_apiserver_port"))
	if address := r.get("loadbalancer_apiserver").Get("address"); !isTemplate(address) {
		r.Endpoint(address, plan.Kubespray)
	}
	kube.APIServerGates(r.Context, r.kubesprayGates("kube_apiserver_feature_gates"), statement.Config)
	r.checkStrictARP(at)
	r.kubesprayProxy(at, r.kubesprayCNI(at, pods))
}

// kubesprayGates returns a program's own feature gates or, if it has none, those for all programs.
func (r *ansible) kubesprayGates(name string) tree.Node {
	if own := r.get(name); !own.IsEmpty() {
		return own
	}
	return r.get("kube_feature_gates")
}

// kubesprayCNI states the CNI and its pools, and returns its name. With pools of
// the CNI's own, Kubespray turns podCIDRs off.
func (r *ansible) kubesprayCNI(at tree.Node, pods []plan.Network) plan.Component {
	at = r.get("kube_network_plugin").Or(at.WithText(component.Of(plan.Kubespray).DefaultCNI))
	cni := plan.Plugin{Name: plan.Component(at.Text()), IPAM: plan.IPAMPools, Manager: plan.Kubespray}
	switch mode := cmp.Or(r.get("cilium_ipam_mode").Text(), "cluster-pool"); {
	case cni.Name == plan.Calico && r.get("calico_ipam_host_local").IsTrue(), cni.Name == plan.Cilium && mode == "kubernetes",
		cni.Name == plan.Flannel, cni.Name == "kube-router":
		cni.IPAM = plan.IPAMPodCIDRs
	case cni.Name == plan.Calico:
		r.kubesprayPools(at, cni.Name, pods, r.perFamily("calico_pool_cidr"), r.perFamily("calico_pool_blocksize"))
	case cni.Name == plan.Cilium && mode == "cluster-pool":
		masks := r.perFamily("cilium_pool_mask_size")
		for f, mask := range r.perFamily("kube_network_node_prefix") {
			masks[f] = masks[f].Or(mask)
		}
		r.kubesprayPools(at, cni.Name, pods, r.perFamily("cilium_pool_cidr"), masks)
	default:
		cni = plan.Plugin{Name: "custom"}
	}
	r.RunsCNI(at, statement.Default, cni)
	if cni.IPAM == plan.IPAMPools {
		r.SetTo(statement.ManagerFlag(statement.FlagAllocate), false, at, statement.Default)
	}
	return cni.Name
}

// kubesprayPools records a CNI's pool for each pod range: that range, unless one is given.
func (r *ansible) kubesprayPools(at tree.Node, cni plan.Component, pods []plan.Network, pools, masks map[cidr.Family]tree.Node) {
	for _, f := range field.Families {
		i := slices.IndexFunc(pods, func(n plan.Network) bool { return n.Range.Family() == f })
		if pools[f].IsEmpty() {
			pool := plan.Network{Role: plan.RolePod, Component: cni, Default: true, Bits: r.PrefixLength(masks[f], f), Source: field.Source(at)}
			if i >= 0 {
				pool.Source = pods[i].Source
			}
			r.DefaultPool(plan.DefaultPool{Family: f, Pool: pool, FollowsPods: true})
			continue
		}
		if i < 0 {
			continue
		}
		own := r.Ranges(pools[f], field.Syntax{Component: cni, Role: plan.RolePod, Family: f})
		if cni == plan.Calico && len(own) > 0 && !pods[i].Range.Covers(own[0].Range) {
			r.Conflict(pools[f], pods[i].Source, "Kubespray refuses a Calico pool outside the pod range", "use a pool within "+pods[i].Range.String())
		}
		r.Add(r.Sized(own, masks[f])...)
	}
}

func (r *ansible) kubesprayProxy(at tree.Node, cni plan.Component) {
	replacement := r.get("cilium_kube_proxy_replacement")
	if r.get("kube_proxy_remove").IsTrue() || cni == plan.Cilium && (replacement.IsTrue() || strings.EqualFold(replacement.Text(), "strict")) ||
		cni == plan.Calico && r.get("calico_bpf_enabled").IsTrue() || cni == "kube-router" && r.get("kube_router_run_service_proxy").IsTrue() {
		r.SetTo(statement.ProxyDisabled, true, at, statement.Config)
		return
	}
	mode := r.get("kube_proxy_mode")
	kube.ProxyFlags(r.Context, field.Flags{
		"proxy-mode": mode, "ipvs-strict-arp": r.get("kube_proxy_strict_arp"),
		"ipvs-exclude-cidrs": r.get("kube_proxy_exclude_cidrs"), "nodeport-addresses": r.literal("kube_proxy_nodeport_addresses"),
	}, proxymode.Linux, statement.Config)
	kube.ProxyInstaller(r.Context, proxymode.Linux, at, plan.Kubespray)
	r.SetTo(statement.ProxyField(proxymode.Linux, statement.PathConfig), true, mode.Or(at), statement.Config)
	kube.SharedProxyGates(r.Context, r.kubesprayGates("kube_proxy_feature_gates"))
}

// checkStrictARP applies a test that Kubespray makes even if the CNI replaces kube-proxy.
func (r *ansible) checkStrictARP(at tree.Node) {
	if remove := r.get("kube_proxy_remove"); remove.Exists() && !remove.IsFalse() {
		return
	}
	mode, strictARP := r.get("kube_proxy_mode"), r.get("kube_proxy_strict_arp")
	needs := r.get("metallb_enabled")
	if !needs.IsTrue() && r.get("kube_vip_enabled").IsTrue() {
		needs = r.get("kube_vip_arp_enabled")
	}
	if needs.IsTrue() && (!mode.Exists() || mode.Text() == string(proxymode.IPVS)) && (!strictARP.Exists() || strictARP.IsFalse()) {
		r.Conflict(needs, field.Source(strictARP.Or(at)), "Kubespray refuses that in ipvs mode without strict ARP", "set kube_proxy_strict_arp: true or, if the CNI replaces kube-proxy, kube_proxy_remove: true")
	}
}

func (r *ansible) kubesprayBalancers() {
	if !r.get("metallb_enabled").IsFalse() {
		r.pool("loadbalanced", r.get("metallb_ip_range"), plan.MetalLB)
		for name, pool := range r.get("metallb_config").Get("address_pools").Entries() {
			r.pool(name, pool.Get("ip_range"), plan.MetalLB)
		}
	}
	for pool := range r.get("cilium_loadbalancer_ip_pools").Items() {
		blocks := []tree.Node{pool.Get("cidrs")}
		for span := range pool.Get("ranges").Items() {
			start := span.Get("start")
			blocks = append(blocks, start.WithText(start.Text()+"-"+span.Get("stop").Or(start).Text()))
		}
		r.pool(pool.Get("name").Text(), tree.Join(blocks...), plan.Cilium)
	}
	if vip := r.literal("kube_vip_address"); !r.get("kube_vip_enabled").IsFalse() && !field.IsHostName(vip.Text()) {
		r.AddAddresses(vip, plan.Network{Role: plan.RoleVIP, Component: plan.KubeVIP, VirtualServer: r.get("kube_vip_lb_enable").IsTrue()})
	}
}
