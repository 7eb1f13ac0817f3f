package manifest

import (
	"fmt"
	"maps"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

func (r *reader) kubeVIPContainer(c container) {
	env := flags{}
	for variable, flag := range map[string]string{"address": "address", "vip_address": "vip", "vip_arp": "arp", "lb_enable": "enableLoadBalancer", "cp_enable": "controlplane"} {
		env[variable] = c.env[variable].Or(c.flags[flag])
	}
	r.kubeVIP(env)
}

// kubeVIP reads its variables. The VIP may be a name, or 0.0.0.0 for DHCP.
func (r *reader) kubeVIP(env flags) {
	vip := env["address"]
	if isEmpty(vip) {
		vip = env["vip_address"]
	}
	// Its chart sets lb_enable by default, though only the control plane is balanced.
	balances := env["lb_enable"].IsTrue() && !env["cp_enable"].IsFalse()
	if !isHostName(vip.Text()) {
		r.addAddresses(vip, plan.Network{Role: plan.RoleVIP, Component: plan.KubeVIP, VirtualServer: balances})
	}
	if env["vip_arp"].IsTrue() {
		r.layer2(env["vip_arp"])
	}
}

// kubeVIPValues reads the values of its chart, and of its cloud provider's.
func (r *reader) kubeVIPValues(values tree.Node) bool {
	env := extraArgs(values.Get("env"))
	if !env.hasAny("vip_interface vip_arp cp_enable svc_enable lb_enable") {
		return r.kubeVIPConfig("", values.Get("cm", "data"))
	}
	env["address"] = values.Get("config", "address").Or(env["address"])
	r.kubeVIP(env)
	return true
}

// kubeVIPConfig reads the cloud provider's pools, or variables for kube-vip itself.
func (r *reader) kubeVIPConfig(name string, data tree.Node) bool {
	entries := flags(maps.Collect(data.Entries()))
	understood := entries.hasAny("vip_address vip_interface cp_enable")
	if understood {
		r.kubeVIP(entries)
	}
	for key, value := range data.Entries() {
		form, namespace, _ := strings.Cut(key, "-")
		// Under another name, the values have to show that these are its keys.
		isPool := name == "kubevip" || name == "plndr" || namespace == "global" || strings.Count(value.Text(), ".")+strings.Count(value.Text(), ":") >= 3
		if (form == "cidr" || form == "range") && namespace != "" && isPool {
			understood = true
			r.kubeVIPPool(key, value, hidingKey(entries, form, namespace))
		}
	}
	return understood
}

// hidingKey returns the value that the provider finds before this one, if any.
func hidingKey(entries flags, form, namespace string) tree.Node {
	if form != "range" {
		return tree.Node{}
	}
	return entries["cidr-global"].Or(entries["cidr-"+namespace])
}

func (r *reader) kubeVIPPool(key string, value, hiddenBy tree.Node) {
	text := value.Text()
	if text == "0.0.0.0/32" { // DHCP
		return
	}
	networks := r.ranges(value, syntax{component: plan.KubeVIP, role: plan.RoleLoadBalancer, rules: commas | spans | noZeros})
	if len(networks) > 1 && strings.Contains(text, "/") && strings.Contains(text, "-") {
		r.refused(value, "one CIDR makes kube-vip take every item for a CIDR", "write only CIDRs, or only ranges")
	}
	if hiddenBy.Exists() {
		r.report(plan.SeverityWarning, codeContradiction,
			fmt.Sprintf("%s is never used, since %s at %s comes first", label(value), label(hiddenBy), source(hiddenBy)),
			"move the addresses to a cidr- key, or remove one of the two", source(value), source(hiddenBy))
	}
	r.addObject("kube-vip pool", value.WithText(key), draining(networks, hiddenBy.Exists()))
}
