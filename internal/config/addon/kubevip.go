package addon

import (
	"fmt"
	"maps"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// kubeVIP reads the settings of kube-vip and the pools of its cloud provider.
type kubeVIP struct{ *reader.Context }

func newKubeVIP(c *reader.Context) reader.Reader {
	r := kubeVIP{c}
	return reader.Reader{
		Marks:     reader.Marks{Keys: "vip_address cidr-global range-global", Signs: "vip_interface vip_arp cp_enable svc_enable lb_enable", Tools: "kubevip"},
		Container: reader.OnContainer(r.container, "kube-vip", "kube-vip-iptables"),
		ConfigMap: r.config, Values: r.values, Charts: []string{"kube-vip"},
	}
}

func (r kubeVIP) container(c reader.Container) {
	r.CheckFlags(c.Env, "address", "vip_address")
	env := field.Flags{}
	for variable, flag := range map[string]string{"address": "address", "vip_address": "vip", "vip_arp": "arp", "lb_enable": "enableLoadBalancer", "cp_enable": "controlplane"} {
		if env[variable] = c.Env[variable]; env[variable].IsEmpty() {
			env[variable] = c.Flags[flag]
		}
	}
	r.variables(env)
}

// variables reads its environment. The VIP may be a name, or 0.0.0.0 for DHCP.
func (r kubeVIP) variables(env field.Flags) {
	vip := env["address"]
	if vip.IsEmpty() {
		vip = env["vip_address"]
	}
	// Its chart sets lb_enable by default, though only the control plane is balanced.
	balances := env["lb_enable"].IsTrue() && !env["cp_enable"].IsFalse()
	if !field.IsHostName(vip.Text()) {
		r.AddAddresses(vip, plan.Network{Role: plan.RoleVIP, Component: plan.KubeVIP, VirtualServer: balances})
	}
	if env["vip_arp"].IsTrue() {
		r.Layer2(env["vip_arp"])
	}
}

// values reads the values of its chart, and of its cloud provider's.
func (r kubeVIP) values(values tree.Node, from reader.Chart) bool {
	env := field.ExtraArgs(values.Get("env"))
	if !env.HasAny("vip_interface vip_arp cp_enable svc_enable lb_enable") {
		return r.config("", values.Get("cm", "data"))
	}
	env["address"] = values.Get("config", "address").Or(env["address"])
	if !from.Partial { // The defaults are in kube-vip/helm-charts charts/kube-vip/values.yaml.
		for name, value := range map[string]string{"vip_arp": "true", "lb_enable": "true", "cp_enable": "false"} {
			env[name] = env[name].Or(values.Get("env", name).WithText(value))
		}
	}
	r.variables(env)
	return true
}

// config reads the cloud provider's pools, or variables for kube-vip itself.
func (r kubeVIP) config(name string, data tree.Node) bool {
	entries := field.Flags(maps.Collect(data.Entries()))
	understood := entries.HasAny("vip_address vip_interface cp_enable")
	if understood {
		r.variables(entries)
	}
	if written, _ := data.Get("cidr-global").Or(data.Get("range-global")).Misspelled(); written.Exists() && name == "kubevip" {
		r.CheckFlags(entries, "cidr-global", "range-global")
		understood = true
	}
	for key, value := range data.Entries() {
		form, namespace, _ := strings.Cut(key, "-")
		// Under another name, the values have to show that these are its keys.
		isPool := name == "kubevip" || name == "plndr" || namespace == "global" || strings.Count(value.Text(), ".")+strings.Count(value.Text(), ":") >= 3
		if (form == "cidr" || form == "range") && namespace != "" && isPool {
			understood = true
			r.pool(key, value, hidingKey(entries, form, namespace))
		}
	}
	return understood
}

// hidingKey returns the value that the provider finds before this one, if any.
func hidingKey(entries field.Flags, form, namespace string) tree.Node {
	if form != "range" {
		return tree.Node{}
	}
	return entries["cidr-global"].Or(entries["cidr-"+namespace])
}

func (r kubeVIP) pool(key string, value, hiddenBy tree.Node) {
	text := value.Text()
	if text == "0.0.0.0/32" { // DHCP
		return
	}
	networks := r.Ranges(value, field.Syntax{Component: plan.KubeVIP, Role: plan.RoleLoadBalancer, Rules: field.Commas | field.Spans | field.NoZeros})
	if len(networks) > 1 && strings.Contains(text, "/") && strings.Contains(text, "-") {
		r.Refused(value, "one CIDR makes kube-vip parse every item as a CIDR", "write only CIDRs, or only ranges")
	}
	if hiddenBy.Exists() {
		r.Report(plan.SeverityWarning, plan.CodeContradiction,
			fmt.Sprintf("%s is never used, since %s at %s comes first", field.Label(value), field.Label(hiddenBy), field.Source(hiddenBy)),
			"move the addresses to a cidr- key, or remove one of the two", field.Source(value), field.Source(hiddenBy))
	}
	r.AddObject("kube-vip pool", value.WithText(key), field.Draining(networks, hiddenBy.Exists()))
}
