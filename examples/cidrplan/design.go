package main

import (
	"errors"
	"flag"
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

var designCommand = command{
	name:      "design",
	arguments: "--nodes N [--pods-per-node N] [--services N] [--family F] [--within RANGE] [--avoid RANGE] [--format TOOL]",
	summary:   "choose ranges for a new cluster",
	about: `Chooses pod and service ranges and node masks, and prints them with their
capacity and as kubeadm and k3s configuration. Exits 1 if they do not fit.`,
	examples: []string{
		"cidrplan design --nodes 200 --family ipv4,ipv6 --avoid 10.0.0.0/16",
		"cidrplan design --nodes 50 --format kubeadm > kubeadm.yaml",
	},
	prepare: func(flags *flag.FlagSet) action {
		var o designOptions
		countFlag(flags, &o.needs.Nodes, "nodes", "make room for `N` nodes")
		countFlag(flags, &o.needs.PodsPerNode, "pods-per-node", "make room for `N` pods on each (default 110)")
		countFlag(flags, &o.needs.Services, "services", "make room for `N` Services (default 4000)")
		flags.Func("family", "use family `F`: ipv4, ipv6, or both with the primary first (default those of --within, else ipv4)", o.addFamilies)
		rangesFlag(flags, &o.needs.Within, "within", "choose inside this `RANGE` (default private space); may repeat")
		rangesFlag(flags, &o.needs.Avoid, "avoid", "keep clear of this `RANGE`, such as the nodes' subnet; may repeat")
		flags.Func("format", "print only the configuration for `TOOL`: kubeadm or k3s", func(s string) error {
			if o.format = s; s != "kubeadm" && s != "k3s" {
				return errors.New("give kubeadm or k3s")
			}
			return nil
		})
		return o.run
	},
}

type designOptions struct {
	needs  plan.Needs
	format string
}

func (o *designOptions) addFamilies(s string) error {
	for _, word := range words(s) {
		var f cidr.Family
		if err := f.UnmarshalText([]byte(word)); err != nil {
			return err
		}
		o.needs.Families = append(o.needs.Families, f)
	}
	return nil
}

func (o *designOptions) run(c *console, paths []string) (exitCode, error) {
	switch {
	case len(paths) > 0:
		return exitBadInput, fmt.Errorf("design reads no files, but was given %q; see \"cidrplan design -h\"", paths[0])
	case o.needs.Nodes == 0:
		return exitBadInput, errors.New("design needs the number of nodes, as in --nodes 100")
	case o.format != "" && c.asJSON:
		return exitBadInput, errors.New("give --format or --json, not both; the JSON holds every format")
	}
	cluster, err := plan.Design(o.needs)
	if errors.Is(err, plan.ErrNoRoom) {
		return exitProblems, err
	} else if err != nil {
		return exitBadInput, err
	}
	snippets := map[string]string{"kubeadm": kubeadmSnippet(cluster), "k3s": k3sSnippet(cluster)}
	switch p := c.out; {
	case c.asJSON:
		return outcome(false, p.json(struct {
			clusterReport
			Snippets map[string]string `json:"snippets"`
		}{reportOf(cluster), snippets}))
	case o.format != "":
		p.text("", snippets[o.format])
	default:
		printDesign(p, cluster)
		p.heading("For kubeadm, in the file given to kubeadm init --config")
		p.text(indent, snippets["kubeadm"])
		p.heading("For k3s, in /etc/rancher/k3s/config.yaml")
		p.text(indent, snippets["k3s"])
	}
	return exitOK, nil
}

func printDesign(p *printer, c plan.Cluster) {
	p.heading("Ranges")
	p.table([][]span{
		cells("Pods", rangesFor(c, plan.RolePod)),
		cells("Node blocks", blockSizes(c.IPv4Bits, c.IPv6Bits)),
		cells("Services", rangesFor(c, plan.RoleService)),
		cells("DNS", commaList(c.DNS)),
	})
	printCapacity(p, c.Capacity())
}
