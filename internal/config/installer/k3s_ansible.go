package installer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// k3sVariables are those of k3s-io/k3s-ansible, techno-tim/k3s-ansible,
// PyratLabs/ansible-role-k3s, lablabs/ansible-role-rke2 and rancherfederal/rke2-ansible.
const k3sVariables = ` k3s_version k3s_release_version extra_server_args api_endpoint apiserver_endpoint k3s_registration_address
	cluster_cidr service_cidr calico_iface cilium_iface cilium_bgp cilium_bgp_lb_cidr metal_lb_ip_range metal_lb_mode kube_vip_lb_ip_range
	rke2_version rke2_install_version rke2_api_ip rke2_cni rke2_cluster_cidr rke2_service_cidr rke2_server_options disable_kube_proxy
	rke2_kube_apiserver_args rke2_kube_controller_manager_arg rke2_kube_proxy_arg rke2_kubelet_arg
	rke2_ha_mode_kubevip rke2_loadbalancer_ip_range`

// k3sConfigVariables are known to hold a config.yaml, whatever is written there.
var k3sConfigVariables = []string{"k3s_server", "server_config_yaml"}

// keepK3sConfig keeps a variable that holds a config.yaml, as a mapping or as text.
func (r *ansible) keepK3sConfig(name string, value tree.Node, rank statement.Rank) (kept bool) {
	keep := func(doc tree.Node) {
		named := strings.Contains(name, "k3s") || strings.Contains(name, "rke2") || strings.HasSuffix(name, "_config_yaml")
		underscored, hasRange := strings.Contains(name, "_"), doc.HasAny("cluster-cidr", "service-cidr")
		if hasRange && (named || underscored) || named && underscored && isK3sConfig(doc) {
			r.configs, kept = append(r.configs, statement.Value{At: r.Variables.Expand(doc), Rank: rank, Text: name}), true
			r.ReadVariables[name] = true
		}
	}
	if name == "server_config_yaml" || name == "agent_config_yaml" {
		r.Embedded(r.Variables.Expand(value), keep)
	}
	if slices.Contains(k3sConfigVariables, name) && rank != statement.Default {
		if value = r.Variables.Expand(value); value.IsScalar() && field.IsExpression(value.Text()) {
			return !r.Usable(value)
		}
	}
	keep(value)
	if !kept && (strings.Contains(name, "k3s") || strings.Contains(name, "rke2")) {
		for key, inner := range value.Entries() { // As in k3s: {server: {cluster-cidr: ...}}.
			if inner.IsMap() && (inner.HasAny("cluster-cidr", "service-cidr") || !isK3sConfig(inner)) {
				kept = r.keepK3sConfig(name+"_"+key, inner, rank) || kept
			}
		}
	}
	return kept
}

func (r *ansible) k3sPlaybook() {
	overridden := map[string]bool{}
	for _, config := range r.configs {
		overridden[config.Text] = overridden[config.Text] || config.Rank != statement.Default
	}
	for _, config := range r.configs {
		if config.Rank != statement.Default || !overridden[config.Text] {
			r.k3s.keep(config.At)
		}
		if strings.Contains(config.Text, "rke2") {
			r.k3s.distro = plan.RKE2
		}
	}
	version, rke2 := r.get("k3s_version", "k3s_release_version"), r.get("rke2_version", "rke2_install_version", "rke2_cluster_cidr", "rke2_cni", "rke2_server_options")
	if !r.get("api_endpoint", "apiserver_endpoint", "cluster_cidr").Exists() && len(r.configs) == 0 {
		version = tree.Node{} // Alone, it does not show that k3s is installed.
	}
	if at := rke2.Or(r.get("extra_server_args")).Or(version); at.Exists() {
		if rke2.Exists() {
			r.k3s.distro = plan.RKE2
		}
		r.k3s.version(r.get("rke2_version", "rke2_install_version").Or(version))
		r.k3s.config(r.k3sConfig(), at, statement.Config, true)
		r.Endpoint(r.literal("apiserver_endpoint", "api_endpoint", "k3s_registration_address", "rke2_api_ip"), cmp.Or(r.k3s.distro, plan.K3s))
	} else {
		r.otherPlaybook()
	}
	r.k3s.finish()
	r.k3sAddons()
}

// k3sConfig returns the config.yaml that a server's variables amount to.
func (r *ansible) k3sConfig() field.Flags {
	config := r.serverArgs(r.get("extra_server_args"))
	for _, key := range []string{"cluster-cidr", "service-cidr", "cni", "kube-controller-manager-arg", "kube-proxy-arg", "kubelet-arg"} {
		config[key] = r.get("rke2_" + strings.ReplaceAll(key, "-", "_")).Or(config[key])
	}
	config["kube-apiserver-arg"] = r.get("rke2_kube_apiserver_args").Or(config["kube-apiserver-arg"])
	config["disable-kube-proxy"] = r.get("disable_kube_proxy").Or(config["disable-kube-proxy"])
	for option := range r.get("rke2_server_options").Items() {
		add := func(doc tree.Node) { maps.Insert(config, doc.Entries()) }
		if add(option); field.IsExpression(option.Text()) {
			config.Set("", option.Text(), option)
		} else if literal, ok := template.Literal(option.Text()); ok && option.IsScalar() {
			r.Embedded(option.AsTemplate(literal.YAML), add)
		}
	}
	pods, cni := r.get("cluster_cidr"), r.get("calico_iface", "cilium_iface")
	if cni.Exists() {
		config["flannel-backend"] = cni.WithText(noCNI)
	} else if pods.Exists() && strings.Contains(r.get("extra_server_args").Text(), "_iface is defined") {
		r.Report(plan.SeverityInfo, plan.CodeRefusedValue, field.Describe(pods)+", but it has no effect with Flannel: extra_server_args passes it only for Calico and Cilium",
			"to use it, move --cluster-cidr out of the condition in extra_server_args", field.Source(pods))
		pods = tree.Node{}
		if isTemplate(config["cluster-cidr"]) {
			delete(config, "cluster-cidr")
		}
	}
	for key, variable := range map[string]tree.Node{"cluster-cidr": pods, "service-cidr": r.get("service_cidr")} {
		// The playbook passes the variable under a condition for its own CNIs.
		passes := cni.Exists() && config[key].Text() == template.Conditional || strings.Contains(config[key].Text(), strings.ReplaceAll(key, "-", "_"))
		if variable.Exists() && (!config[key].Exists() || passes) {
			config[key] = variable
		}
		if others := config[field.OtherFlags]; others.Exists() && !config[key].Exists() {
			config.Set(others.Field+".", key, others)
		}
	}
	r.CheckFlags(config)
	return config
}

var (
	// optionalFlags matches an expression that prints the flags in its first string, or nothing.
	optionalFlags   = regexp.MustCompile(`\{\{\s*['"](--[^'"]*)['"](\s*[+~]\s*\w+)?\s+if\s[^{}]*?\selse\s+(''|"")\s*\}\}`)
	jinjaExpression = regexp.MustCompile(`(?s)\{\{\W*(\w*).*?\}\}`)
	jinjaStatement  = regexp.MustCompile(`(?s)\{%\W*(\w*).*?%\}`)
	// checkedFlag matches those whose values can change a verdict.
	checkedFlag = regexp.MustCompile(`-cidr$|^cluster-dns$|^kube(let|-apiserver|-controller|-controller-manager|-proxy)-arg$`)
)

// serverArgs reads the flags of "k3s server" as the keys of a config.yaml. It skips
// those that are expressions or under a condition, unless they are checked.
func (r *ansible) serverArgs(n tree.Node) field.Flags {
	text := optionalFlags.ReplaceAllString(r.Variables.Inline(n.Text()), "{% if %}$1{% endif %}")
	always, sometimes := splitBlocks(jinjaExpression.ReplaceAllString(text, "{{$1}}"))
	config, values := field.Flags{}, map[string][]tree.Node{}
	add := func(name string, value tree.Node) {
		if strings.Contains(name, "{{") || field.IsExpression(name) {
			config.Set("", name, value)
		} else if !isTemplate(value) || checkedFlag.MatchString(name) {
			values[name] = append(values[name], value)
		}
	}
	field.EachFlag(field.ShellWords(n.WithText(always)), add)
	field.EachFlag(field.ShellWords(n.WithText(sometimes)), func(name string, value tree.Node) {
		masked := template.Conditional
		if inner, _, _ := strings.Cut(value.Text(), "="); strings.HasSuffix(name, "-arg") {
			masked = inner + "=" + masked
		}
		add(name, value.WithText(masked))
	})
	for name, all := range values {
		config[name] = tree.Join(all...)
	}
	return config
}

// blockDepth has what each of Jinja's statements adds to the depth.
var blockDepth = map[string]int{"if": 1, "for": 1, "endif": -1, "endfor": -1}

// splitBlocks returns the text outside Jinja's conditionals and loops, and that inside.
// A block within a word leaves a placeholder.
func splitBlocks(text string) (always, sometimes string) {
	var outside, inside strings.Builder
	statements, depth := jinjaStatement.FindAllStringSubmatch(text, -1), 0
	for i, part := range jinjaStatement.Split(text, -1) {
		if depth > 0 {
			inside.WriteString(part + " ")
			if word := strings.TrimSpace(part); word != "" && word[0] != '-' && word[0] != '{' {
				outside.WriteString(template.Conditional)
			}
		} else {
			outside.WriteString(part)
		}
		if i < len(statements) {
			depth += blockDepth[statements[i][1]]
		}
	}
	return outside.String(), inside.String()
}

// k3sAddons reads the CNI and the load balancer that a playbook installs.
func (r *ansible) k3sAddons() {
	cilium := r.get("cilium_iface")
	if at := r.get("calico_iface", "cilium_iface"); at.Exists() {
		cni := plan.Calico
		if cilium.Exists() {
			cni = plan.Cilium
		}
		r.RunsCNI(at, statement.Config, plan.Plugin{Name: cni, IPAM: plan.IPAMPools})
		r.Add(r.Ranges(r.get("cluster_cidr"), field.Syntax{Component: cni, Role: plan.RolePod})...)
	}
	switch kubeVIP := r.get("kube_vip_lb_ip_range"); {
	case kubeVIP.Exists():
		r.pool("range-global", kubeVIP, plan.KubeVIP)
	case cilium.Exists() && r.get("cilium_bgp").IsTrue():
		r.pool("01-lb-pool", r.get("cilium_bgp_lb_cidr"), plan.Cilium)
	default:
		r.pool("first-pool", r.get("metal_lb_ip_range"), plan.MetalLB)
		if mode := r.get("metal_lb_mode"); mode.Text() == "layer2" {
			r.Layer2(mode)
		}
	}
	if !r.get("rke2_ha_mode_kubevip").IsFalse() {
		for name, addresses := range r.get("rke2_loadbalancer_ip_range").Entries() {
			r.pool(name, addresses, plan.KubeVIP)
		}
	}
}
