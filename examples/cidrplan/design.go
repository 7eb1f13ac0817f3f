package main

import (
	"errors"
	"flag"
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

var designCommand = command{
	name:      "design",
	arguments: "--nodes N [--pods-per-node N] [--services N] [--family F] [--within RANGE] [--avoid RANGE] [--avoid-from PATH] [--format TOOL]",
	summary:   "choose ranges for a new cluster",
	about: `Chooses pod and service ranges and node masks, and prints them with their
capacity and as configuration for kubeadm, k3s and Talos. Exits 1 if they do not fit.`,
	examples: []string{
		"cidrplan design --nodes 200 --family ipv4,ipv6 --avoid 10.0.0.0/16",
		"cidrplan design --nodes 50 --avoid-from clusters/ --format talos > network.yaml",
	},
	prepare: func(flags *flag.FlagSet, _ *overrides) action {
		var o designOptions
		countFlag(flags, &o.needs.Nodes, "nodes", "make room for `N` nodes")
		countFlag(flags, &o.needs.PodsPerNode, "pods-per-node", "make room for `N` pods on each (default 110)")
		countFlag(flags, &o.needs.Services, "services", "make room for `N` Services (default 4000)")
		flags.Func("family", "use family `F`: ipv4, ipv6, or both with the primary first (default those of --within, else ipv4)", o.addFamilies)
		rangesFlag(flags, &o.needs.Within, "within", "choose inside this `RANGE` (default private space); may repeat")
		rangesFlag(flags, &o.needs.Avoid, "avoid", "keep clear of this `RANGE`, such as the nodes' subnet; may repeat")
		flags.Func("avoid-from", "keep clear of every network in the file or folder at `PATH`; may repeat", func(s string) error {
			o.avoidFrom = append(o.avoidFrom, s)
			return nil
		})
		choiceFlag(flags, &o.format, "format", "print only the configuration for `TOOL`: kubeadm, k3s or talos", "kubeadm", "k3s", "talos")
		return o.run
	},
}

type designOptions struct {
	needs     plan.Needs
	avoidFrom []string
	format    string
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
		return exitBadInput, fmt.Errorf("design takes no file arguments, but was given %q; to avoid the networks in it, use --avoid-from", paths[0])
	case o.needs.Nodes == 0:
		return exitBadInput, errors.New("design needs the number of nodes, as in --nodes 100")
	case o.format != "" && c.asJSON:
		return exitBadInput, errors.New("give --format or --json, not both; the JSON holds every format")
	}
	if len(o.avoidFrom) > 0 {
		inUse, err := c.rangesInUse(o.avoidFrom)
		if err != nil {
			return exitBadInput, err
		}
		o.needs.Avoid = append(o.needs.Avoid, inUse...)
	}
	cluster, err := plan.Design(o.needs)
	if errors.Is(err, plan.ErrNoRoom) {
		return exitProblems, err
	} else if err != nil {
		return exitBadInput, err
	}
	return outcome(false, o.print(c, cluster))
}

// rangesInUse returns every address that the files at paths put to any use.
func (c *console) rangesInUse(paths []string) ([]cidr.Range, error) {
	in, err := c.load(paths)
	if err != nil {
		return nil, err
	}
	ranges, err := in.InUse()
	if err != nil && !errors.Is(err, manifest.ErrIncomplete) { // That gets the notes below.
		return nil, err
	}
	for _, g := range c.unread(in) {
		c.note("not read: %s; %s", g.Reason, g.Fix)
	}
	for _, f := range in.Cluster.Findings {
		if f.Code == plan.CodeInvalidValue {
			c.note("not avoided: %s", f)
		}
	}
	if len(ranges) == 0 {
		return nil, fmt.Errorf("no network to avoid in %s", fewOf(paths))
	}
	return ranges, nil
}

func (o *designOptions) print(c *console, cluster plan.Cluster) error {
	snippets := map[string]string{}
	for _, tool := range installers {
		snippets[tool.name] = tool.snippet(cluster)
	}
	switch p := c.out; {
	case c.asJSON:
		return p.json(struct {
			clusterReport
			Snippets map[string]string `json:"snippets"`
		}{reportOf(cluster), snippets})
	case o.format != "":
		p.text("", snippets[o.format])
	default:
		printDesign(p, cluster)
		for _, tool := range installers {
			p.heading(tool.heading)
			p.text(indent, snippets[tool.name])
		}
	}
	return nil
}

func printDesign(p *printer, c plan.Cluster) {
	p.heading("Ranges")
	p.table([][]span{
		cells("Pods", rangesFor(c, plan.RolePod)),
		cells("Node blocks", blockSizes(c.IPv4Bits, c.IPv6Bits)),
		cells("Services", rangesFor(c, plan.RoleService)),
		cells("DNS", phrase.Commas(c.DNS)),
	})
	printCapacity(p, c.Capacity())
}
