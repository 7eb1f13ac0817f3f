package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
)

var allocateCommand = command{
	name:      "allocate",
	arguments: "--pool CIDRS [--drain CIDRS] [--reserve RANGE] [--ipv4-bits N] [--ipv6-bits N] FILE...",
	summary:   "plan blocks for the nodes that lack them",
	about: `Reads a list of nodes and prints who keeps what, who gets what, and how full
each pool is. It keeps out of all that the files show to be in use, and changes
nothing. Exits 1 if a node does not fit or shares addresses with another, or if
a value could not be read.`,
	examples: []string{
		"kubectl get nodes -o json | cidrplan allocate --pool 10.244.0.0/16 -",
		"cidrplan allocate --pool 10.50.0.0/16,fd00:50::/56 --drain 10.42.0.0/16,fd00:42::/56 nodes.json",
	},
	prepare: func(flags *flag.FlagSet, _ *overrides) action {
		var o allocateOptions
		poolFlag(flags, &o.active, "pool", "give blocks from these `CIDRS`, one per IP family for each node; repeat for pools to try in order")
		poolFlag(flags, &o.draining, "drain", "let nodes keep their blocks in these `CIDRS`, but give no more; may repeat")
		rangesFlag(flags, &o.reserved, "reserve", "never give out this `RANGE`: a CIDR, an address or from-to; may repeat")
		bitsFlag(flags, &o.ipv4Bits, cidr.IPv4, "the files' node mask, else 24")
		bitsFlag(flags, &o.ipv6Bits, cidr.IPv6, "the files' node mask, else 64")
		return o.run
	},
}

type allocateOptions struct {
	active, draining   []ipam.Pool
	reserved           []cidr.Range
	ipv4Bits, ipv6Bits int
}

// poolFlag makes a pool of each use of the flag: pool-1, pool-2 and so on.
func poolFlag(flags *flag.FlagSet, pools *[]ipam.Pool, name, usage string) {
	flags.Func(name, usage, func(s string) error {
		ranges, err := parseRanges(s)
		*pools = append(*pools, ipam.Pool{Name: fmt.Sprintf("%s-%d", name, len(*pools)+1), Ranges: ranges})
		return err
	})
}

func (o *allocateOptions) config() ipam.Config {
	cfg := ipam.Config{Reserved: o.reserved}
	for i, pool := range append(o.active, o.draining...) {
		pool.IPv4Bits, pool.IPv6Bits, pool.Draining = o.ipv4Bits, o.ipv6Bits, i >= len(o.active)
		cfg.Pools = append(cfg.Pools, pool)
	}
	return cfg
}

// An allocateReport is a plan.Assignment whose lists are never left out.
type allocateReport struct {
	Config      ipam.Config        `json:"config"`
	KeptOut     []plan.Network     `json:"keptOut"`
	Allocations []ipam.Allocation  `json:"allocations"`
	Granted     []string           `json:"granted"`
	Unallocated []plan.Unallocated `json:"unallocated"`
	Conflicts   []ipam.Conflict    `json:"conflicts"`
	Usage       []ipam.Usage       `json:"usage"`
	// Findings are the values in the files that could not be read.
	Findings []plan.Finding `json:"findings"`
	Files    []string       `json:"files"`
	fileReport
}

// The values of plan.Unallocated.Reason.
const (
	reasonExhausted  = "exhausted"
	reasonUnreadable = "unreadable"
)

func (o *allocateOptions) run(c *console, paths []string) (exitCode, error) {
	if len(o.active) == 0 {
		return exitBadInput, errors.New("allocate needs a range to give blocks from, as in --pool 10.244.0.0/16")
	}
	in, err := c.loadWhole(paths)
	if err != nil {
		return exitBadInput, err
	}
	in.Cluster.Gaps = slices.DeleteFunc(in.Cluster.Gaps, func(g plan.Gap) bool {
		if g.Check == plan.GapUnrecognized { // An empty file, which has to show even beside JSON.
			c.note("warning: %s; %s", g.Reason, g.Fix)
		}
		return g.Check == plan.GapUnrecognized
	})
	if len(in.Cluster.Nodes) == 0 && len(in.Cluster.Networks) > 0 { // An empty list passes, but not a config given in its place.
		return exitBadInput, fmt.Errorf("no Node in %s; allocate reads what \"kubectl get nodes -o json\" prints", someOf(in.Cluster.Files))
	}
	a, err := plan.Allocate(in.Cluster, o.config())
	if errors.Is(err, ipam.ErrConflict) {
		return exitProblems, err
	} else if err != nil {
		return exitBadInput, err
	}
	report := allocateReport{
		a.Config, list(a.KeptOut), list(a.Allocations), list(a.Granted), list(a.Unallocated), list(a.Conflicts), a.Usage,
		list(in.Cluster.Findings), in.Cluster.Files, reportFiles(in),
	}
	if c.asJSON {
		err = c.out.json(report)
	} else {
		report.print(c, in)
	}
	return outcome(len(report.Unallocated) > 0 || len(report.Conflicts) > 0 || in.MissesValues(), err)
}
