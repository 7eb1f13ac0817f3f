package installer

import (
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// These rules are in k3s-io/k3s pkg/cli/server/server.go and pkg/util/net.go.

// defaultFamily returns the family of the default ranges, which is that of the node's
// first address. If the config does not give that, its ranges are the best guess.
func (r *k3s) defaultFamily(config field.Flags, stated []plan.Network) cidr.Family {
	if nodeIPs := r.Addresses(config["node-ip"]); len(nodeIPs) > 0 {
		return cidr.FamilyOf(nodeIPs[0].Addr)
	}
	if len(stated) > 0 && !field.HasFamily(stated, cidr.IPv4) {
		return cidr.IPv6
	}
	return cidr.IPv4
}

// addresses gives the installer's name only to those that its rules are about.
func (r *k3s) addresses(config field.Flags, distro plan.Component) {
	r.MarkMinor(config["node-external-ip"])
	for _, key := range []string{"cluster-dns", "node-ip", "node-external-ip"} {
		r.checkCommas(config[key], distro)
	}
	r.DNS(config["cluster-dns"])
	r.APIPort(config["https-listen-port"])
	r.NodeIP(config["node-ip"], distro)
	usesVPN := config.HasAny("vpn-auth vpn-auth-file") // It then advertises its address there.
	if !usesVPN {
		r.AddAddresses(config["advertise-address"], plan.Network{Role: plan.RoleNode, Component: distro, Advertised: true})
	}

	// Unless it is given another address, a server advertises its first external one, or else its first.
	advertises := isK3sServer(config) && !usesVPN && !config.HasAny("advertise-address") &&
		!k3sArgs(config["kube-apiserver-arg"]).HasAny("advertise-address")
	others := r.Addresses(config["node-external-ip"])
	if own := r.Addresses(config["node-ip"]); advertises && len(others) == 0 && len(own) > 1 { // With one, there is no order to get wrong.
		others = own[:1]
	}
	for i, a := range others {
		r.AddAddresses(a.At.WithText(a.String()), plan.Network{Role: plan.RoleNode, Advertised: advertises && i == 0})
	}
}

// checkCommas reports addresses that are joined by anything but a bare comma.
func (r *k3s) checkCommas(list tree.Node, distro plan.Component) {
	for item := range list.Items() {
		parts := field.SplitList(item.Text())
		if tidy := strings.Join(parts, ","); len(parts) > 1 && len(r.Addresses(item)) == len(parts) && tidy != strings.TrimSpace(item.Text()) {
			r.Refused(item, component.Of(distro).Title+" takes only a bare comma between addresses, and no spaces", "write "+phrase.Quote(tidy))
		}
	}
}

// checkJoiningServers warns of a server that lacks a range which another sets. It would
// use the default, and exit on the mismatch: see CriticalControlArgs in pkg/daemons/config.
func (r *k3s) checkJoiningServers(configs []field.Flags) {
	row := component.Of(plan.K3s)
	for _, setting := range []struct{ key, byDefault string }{{"cluster-cidr", row.DefaultPods.IPv4}, {"service-cidr", row.DefaultServices.IPv4}} {
		i := slices.IndexFunc(configs, func(config field.Flags) bool {
			value := config[setting.key]
			return !value.IsEmpty() && !isTemplate(value) && strings.Join(value.Texts(), ",") != setting.byDefault
		})
		for _, config := range configs {
			if joins := config["server"]; i >= 0 && joins.Exists() && isK3sServer(config) && !config.HasAny(setting.key) {
				r.Report(plan.SeverityWarning, plan.CodeContradiction,
					"this looks like the config of a server, but has no "+setting.key+": a server that joins with another range than the first exits",
					"copy "+setting.key+" here, unless this node is an agent or gets it on the command line",
					field.Source(joins), field.Source(configs[i][setting.key]))
			}
		}
	}
}
