package plan_test

import (
	"fmt"
	"net/netip"
	"testing"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// An option sets a field of a network. A Component or a name is one too.
type option any

func network(role plan.Role, text string, options []option) plan.Network {
	n := plan.Network{Role: role, Range: cidr.MustParseRange(text)}
	for _, o := range options {
		switch o := o.(type) {
		case plan.Component:
			n.Component = o
		case string:
			n.Name = o
		case int:
			n.Bits = o
		case plan.Source:
			n.Source = o
		case func(*plan.Network):
			o(&n)
		default:
			panic(fmt.Sprintf("unknown option %T", o))
		}
	}
	return n
}

func byDefault(n *plan.Network)     { n.Default = true }
func draining(n *plan.Network)      { n.Draining = true }
func onDemand(n *plan.Network)      { n.OnDemand = true }
func advertised(n *plan.Network)    { n.Advertised = true }
func virtualServer(n *plan.Network) { n.VirtualServer = true }
func tentative(n *plan.Network)     { n.Tentative = true }

func pods(r string, o ...option) plan.Network     { return network(plan.RolePod, r, o) }
func services(r string, o ...option) plan.Network { return network(plan.RoleService, r, o) }
func hosts(r string, o ...option) plan.Network    { return network(plan.RoleNode, r, o) }
func pool(r string, o ...option) plan.Network     { return network(plan.RoleLoadBalancer, r, o) }
func vip(r string, o ...option) plan.Network      { return network(plan.RoleVIP, r, o) }
func reserved(r string, o ...option) plan.Network { return network(plan.RoleReserved, r, o) }

func nets(networks ...plan.Network) []plan.Network { return networks }

func cluster(networks ...plan.Network) plan.Cluster { return plan.Cluster{Networks: networks} }

func node(name, podCIDRs string, addresses ...string) plan.Node {
	return plan.Node{Name: name, PodCIDRs: cidr.MustParseDualStack(podCIDRs), Addresses: addrs(addresses...)}
}

func nodes(all ...plan.Node) []plan.Node { return all }

func addrs(texts ...string) []netip.Addr {
	var all []netip.Addr
	for _, s := range texts {
		all = append(all, netip.MustParseAddr(s))
	}
	return all
}

func ranges(texts ...string) []cidr.Range {
	var all []cidr.Range
	for _, s := range texts {
		all = append(all, cidr.MustParseRange(s))
	}
	return all
}

func v1(minor int) proxymode.Version { return proxymode.Version{Major: 1, Minor: minor} }

// summary lists findings as "severity code".
func summary(findings []plan.Finding) []string {
	var all []string
	for _, f := range findings {
		all = append(all, fmt.Sprint(f.Severity, " ", f.Code))
	}
	return all
}

func errorsOf(findings []plan.Finding) []plan.Finding {
	var errs []plan.Finding
	for _, f := range findings {
		if f.Severity == plan.SeverityError {
			errs = append(errs, f)
		}
	}
	return errs
}
