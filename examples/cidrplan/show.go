package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"strings"

	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

var showCommand = command{
	name:      "show",
	arguments: "[--pods CIDRS] [--services CIDRS] FILE...",
	summary:   "print the plan as read, with its capacity and a map",
	about: `Reads the files as one cluster and prints its ranges and where each is written,
its nodes, its capacity, and a map of the ranges. It runs no checks.`,
	examples: []string{"cidrplan show kubeadm.yaml metallb/ nodes.json"},
	prepare: func(flags *flag.FlagSet, stated *overrides) action {
		stated.declareRanges(flags, "")
		return runShow
	},
}

// A clusterReport is a plan.Cluster whose main lists are never left out.
type clusterReport struct {
	plan.Cluster
	Networks []plan.Network  `json:"networks"`
	Nodes    []plan.Node     `json:"nodes"`
	Capacity []plan.Capacity `json:"capacity"`
}

func reportOf(c plan.Cluster) clusterReport {
	return clusterReport{c, list(c.Networks), list(c.Nodes), list(c.Capacity())}
}

func runShow(c *console, paths []string) (exitCode, error) {
	in, err := c.load(paths)
	if err != nil {
		return exitBadInput, err
	}
	report := reportOf(in.Cluster)
	if c.asJSON {
		return outcome(false, errors.Join(in.Err(), c.out.json(struct {
			clusterReport
			fileReport
		}{report, reportFiles(in)})))
	}
	p, resolved := c.out, in.Cluster.Resolved()
	printSettings(p, resolved)
	printNetworks(p, resolved.Networks)
	printNodes(p, resolved.Nodes)
	printCapacity(p, report.Capacity)
	printMap(p, resolved)
	p.blank()
	c.printFiles(in)
	if hasErrors(in.Cluster.Findings) {
		p.line(textf(`Some values have errors and may be missing here; run "cidrplan check".`).in(yellow))
	}
	return outcome(false, in.Err())
}

func printSettings(p *printer, c plan.Cluster) {
	var rows [][]span
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, cells(name, value))
		}
	}
	if !c.Version.IsZero() {
		add("Kubernetes", c.Version.String())
	}
	add("API endpoint", c.Endpoint)
	add("Allocator", string(c.Allocator))
	add("Node blocks", blockSizes(c.IPv4Bits, c.IPv6Bits))
	if c.PodsPerNode > 0 {
		add("Pods per node", fmt.Sprint(c.PodsPerNode))
	}
	add("DNS", phrase.Commas(c.DNS))
	if c.ProxyDisabled {
		add("kube-proxy", "not run")
	} else {
		add("kube-proxy", describeProxy(c.Proxy, c.ProxyVersion))
	}
	add("Windows kube-proxy", describeProxy(c.Windows.Proxy, c.Windows.ProxyVersion))
	add("Windows network", c.Windows.NetworkName)
	for _, w := range c.Bootstrap {
		add("Before the CNI", w.Name)
	}
	if len(rows) > 0 {
		p.heading("Cluster")
		p.table(rows)
	}
}

func blockSizes(ipv4Bits, ipv6Bits int) string {
	var sizes []string
	if ipv4Bits != 0 {
		sizes = append(sizes, fmt.Sprintf("IPv4 /%d", ipv4Bits))
	}
	if ipv6Bits != 0 {
		sizes = append(sizes, fmt.Sprintf("IPv6 /%d", ipv6Bits))
	}
	return strings.Join(sizes, ", ")
}

func describeProxy(cfg *proxymode.Config, v proxymode.Version) string {
	var facts []string
	if !v.IsZero() {
		facts = append(facts, v.String())
	}
	if cfg != nil {
		facts = append(facts, string(cmp.Or(cfg.Mode, "default"))+" mode")
	}
	return strings.Join(facts, ", ")
}

func printNetworks(p *printer, networks []plan.Network) {
	if len(networks) == 0 {
		return
	}
	rows := [][]span{header("ROLE", "RANGE", "NAME", "COMPONENT", "SOURCE", "NOTE")}
	for _, n := range networks {
		rows = append(rows, cells(string(n.Role), n.Range.String(), n.Name, string(n.Component), n.Source.String(), notesOn(n)))
	}
	p.heading("Networks")
	p.table(rows)
}

func notesOn(n plan.Network) string {
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(n.Default, "default")
	note(n.Bits != 0, fmt.Sprintf("/%d blocks", n.Bits))
	note(n.Draining, "draining")
	note(n.Advertised, "API server")
	note(n.VirtualServer, "balanced with IPVS")
	note(n.Tentative, "may be used")
	note(n.Written != "", "written "+n.Written)
	return strings.Join(notes, ", ")
}

func printNodes(p *printer, nodes []plan.Node) {
	if len(nodes) == 0 {
		return
	}
	rows := [][]span{header("NAME", "POD CIDRS", "CNI BLOCKS", "ADDRESSES", "OS")}
	for _, n := range nodes[:min(len(nodes), mostListed)] {
		blocks := cmp.Or(n.PodCIDRs.String(), "none")
		if n.Unreadable {
			blocks = "unknown"
		}
		rows = append(rows, cells(n.Name, blocks, phrase.Commas(n.CNIBlocks), phrase.Commas(n.Addresses), string(n.OS)))
	}
	p.heading("Nodes")
	p.table(rows)
	if more := len(nodes) - mostListed; more > 0 {
		p.printf(indent+"and %s; --json has them all", count(more, "more node"))
	}
}

func printCapacity(p *printer, capacities []plan.Capacity) {
	if len(capacities) == 0 {
		return
	}
	rows := [][]span{header("FAMILY", "NODES", "STILL FREE", "PODS PER NODE", "PODS", "SERVICES")}
	for _, c := range capacities {
		rows = append(rows, cells(c.Family.String(), number(c.Nodes), number(c.FreeNodes), number(c.PodsPerNode), number(c.Pods), number(c.Services)))
	}
	p.heading("Capacity")
	p.table(rows)
}
