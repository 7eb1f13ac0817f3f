package main

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/overlap"
)

var allocateCommand = command{
	name:      "allocate",
	arguments: "--pool CIDRS [--drain CIDRS] [--reserve RANGE] [--ipv4-bits N] [--ipv6-bits N] FILE...",
	summary:   "plan blocks for the nodes that lack them",
	about: `Reads a list of nodes and prints who keeps what, who gets what, and how full
each pool is. It changes nothing. Exits 1 if a node does not fit, has podCIDRs
that cannot be read, or shares addresses with another.`,
	examples: []string{
		"kubectl get nodes -o json | cidrplan allocate --pool 10.244.0.0/16 -",
		"cidrplan allocate --pool 10.50.0.0/16,fd00:50::/56 --drain 10.42.0.0/16,fd00:42::/56 nodes.json",
	},
	prepare: func(flags *flag.FlagSet) action {
		var o allocateOptions
		poolFlag(flags, &o.active, "pool", "give blocks from these `CIDRS`, one per IP family for each node; repeat for pools to try in order")
		poolFlag(flags, &o.draining, "drain", "let nodes keep their blocks in these `CIDRS`, but give no more; may repeat")
		rangesFlag(flags, &o.reserved, "reserve", "never give out this `RANGE`: a CIDR, an address or from-to; may repeat")
		bitsFlag(flags, &o.ipv4Bits, cidr.IPv4, "24")
		bitsFlag(flags, &o.ipv6Bits, cidr.IPv6, "64")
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

type allocateReport struct {
	Allocations []ipam.Allocation `json:"allocations"` // for every node; the unallocated have no CIDRs
	Granted     []string          `json:"granted"`     // the owners whose blocks are new
	Unallocated []unallocatedNode `json:"unallocated"`
	Conflicts   []ipam.Conflict   `json:"conflicts"`
	Usage       []ipam.Usage      `json:"usage"`
	// Findings are the values in the files that could not be read.
	Findings []plan.Finding `json:"findings"`
	Files    []string       `json:"files"`
	fileReport
}

type unallocatedNode struct {
	Owner   string `json:"owner"`
	Reason  string `json:"reason"` // reasonExhausted or reasonUnreadable
	Message string `json:"message"`
}

const (
	reasonExhausted  = "exhausted"
	reasonUnreadable = "unreadable"
)

func (o *allocateOptions) run(c *console, paths []string) (exitCode, error) {
	if len(o.active) == 0 {
		return exitBadInput, errors.New("allocate needs a range to give blocks from, as in --pool 10.244.0.0/16")
	}
	in, err := c.readWhole(paths)
	if err != nil {
		return exitBadInput, err
	}
	if err := c.checkEmptyFiles(in, paths); err != nil {
		return exitBadInput, err
	}
	if err := checkNodeList(in.cluster); err != nil {
		return exitBadInput, err
	}
	if tooManyConflicts(in.cluster.Allocations()) {
		return exitProblems, fmt.Errorf("over %s of nodes share addresses, too many to list; \"cidrplan check\" groups them", count(mostConflicts, "pair"))
	}
	cfg := o.config()
	cfg.Reserved = slices.Concat(cfg.Reserved, heldByCNI(in.cluster.Nodes))
	report, err := allocate(cfg, in)
	if err != nil {
		return exitBadInput, err
	}
	if c.asJSON {
		err = c.out.json(report)
	} else {
		report.print(c.out, cfg, in)
	}
	return outcome(len(report.Unallocated) > 0 || len(report.Conflicts) > 0 || hasErrors(report.Findings), err)
}

// heldByCNI returns the addresses that a CNI has given to nodes outside any podCIDRs.
func heldByCNI(nodes []plan.Node) []cidr.Range {
	var podCIDRs []cidr.Range
	for _, n := range nodes {
		podCIDRs = append(podCIDRs, n.PodCIDRs.Ranges()...)
	}
	blocks, _ := rangesOfNodes(nodes)
	return cidr.Subtract(blocks, podCIDRs)
}

// checkEmptyFiles refuses an empty file among paths, and warns of one beside a dump. A
// kubectl that failed leaves one, and the nodes that it lacks would look like free space.
func (c *console) checkEmptyFiles(in input, paths []string) error {
	hasNodes := map[string]bool{}
	for _, n := range in.cluster.Nodes {
		hasNodes[filepath.Dir(n.Source.File)] = true
	}
	for _, name := range in.empty {
		if slices.Contains(paths, name) {
			return fmt.Errorf("%s is empty; dump the nodes again, or leave it out", name)
		}
		if hasNodes[filepath.Dir(name)] {
			c.note("warning: %s is empty; if it should list nodes, their blocks may be given out here", name)
		}
	}
	return nil
}

// checkNodeList lets an empty list pass, but not a config given in its place.
func checkNodeList(c plan.Cluster) error {
	if len(c.Nodes) == 0 && len(c.Networks) > 0 {
		return fmt.Errorf("no Node in %s; allocate reads what \"kubectl get nodes -o json\" prints", someOf(c.Files))
	}
	for _, node := range c.Nodes {
		if node.Name == "" {
			return fmt.Errorf("%s: a node has no name to record its blocks under; give it metadata.name", node.Source)
		}
	}
	for _, f := range c.Findings {
		// The model keeps one version of a node, so the other's block would look free.
		if f.Code == codeContradiction && f.Severity == plan.SeverityError && strings.Contains(strings.ToLower(f.Sources[0].Field), "spec.podcidr") {
			return fmt.Errorf("%s; give each node once, from one dump", f.Message)
		}
	}
	return nil
}

// mostConflicts keeps the report within memory: 5,000 clones of one node are
// twelve million pairs.
const mostConflicts = 1_000_000

func tooManyConflicts(held []ipam.Allocation) bool {
	var blocks overlap.Tree[struct{}]
	pairs := 0
	for _, a := range held {
		for _, p := range a.CIDRs.Prefixes() {
			_ = blocks.Insert(cidr.RangeOfPrefix(p), struct{}{}) // fails only on an invalid range
		}
	}
	for range blocks.Conflicts() {
		if pairs++; pairs > mostConflicts {
			return true
		}
	}
	return false
}

// allocate loads every holder first, so that the order of the nodes cannot
// cause a block to be given twice.
func allocate(cfg ipam.Config, in input) (allocateReport, error) {
	allocator, err := ipam.New(cfg, in.cluster.Allocations()...)
	if err != nil {
		return allocateReport{}, err
	}
	r := allocateReport{Granted: []string{}, Unallocated: []unallocatedNode{}, Files: in.cluster.Files, fileReport: in.report()}
	for _, node := range in.cluster.Nodes {
		switch {
		case !node.PodCIDRs.IsZero():
		case node.Unreadable:
			r.Unallocated = append(r.Unallocated, unallocatedNode{node.Name, reasonUnreadable, "its podCIDRs cannot be read, nor changed once set"})
		default:
			// With a name and an active pool, a node can only lack room.
			if _, err := allocator.Allocate(ipam.Request{Owner: node.Name}); err != nil {
				r.Unallocated = append(r.Unallocated, unallocatedNode{node.Name, reasonExhausted, strings.TrimPrefix(err.Error(), "ipam: ")})
			} else {
				r.Granted = append(r.Granted, node.Name)
			}
		}
	}
	r.Allocations, r.Conflicts, r.Usage = list(allocator.Allocations()), list(allocator.Conflicts()), allocator.Usage()
	for _, n := range r.Unallocated {
		r.Allocations = append(r.Allocations, ipam.Allocation{Owner: n.Owner})
	}
	slices.SortFunc(r.Allocations, func(a, b ipam.Allocation) int { return strings.Compare(a.Owner, b.Owner) })
	r.Findings = list(in.cluster.Findings)
	return r, nil
}
