package main

import (
	"errors"
	"flag"
	"fmt"
	"math/big"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

var migrateCommand = command{
	name:      "migrate",
	arguments: "[--to CIDRS] [--ipv4-bits N] [--ipv6-bits N] FILE...",
	summary:   "plan a move to a new pod range, node mask or second family",
	about: `Reads a cluster and its nodes, and prints the steps of the move in order and the
nodes to re-create. It changes nothing; run it again to see the progress.
Exits 1 if the move does not fit.`,
	examples: []string{
		"cidrplan migrate --to 10.50.0.0/16 kubeadm.yaml nodes.json",
		"kubectl get nodes,configmaps -n kube-system -o yaml | cidrplan migrate --to 10.244.0.0/16,fd00:244::/56 -",
	},
	prepare: func(flags *flag.FlagSet) action {
		var o migrateOptions
		flags.Func("to", "move pods to these `CIDRS`, at most one of each family (default the present ones)", func(s string) (err error) {
			o.target.Pods, err = cidr.ParseDualStack(append(o.target.Pods.Strings(), s)...)
			return err
		})
		bitsFlag(flags, &o.target.IPv4Bits, cidr.IPv4, "the present one")
		bitsFlag(flags, &o.target.IPv6Bits, cidr.IPv6, "the present one")
		return o.run
	},
}

type migrateOptions struct{ target plan.Target }

func (o *migrateOptions) run(c *console, paths []string) (exitCode, error) {
	if o.target == (plan.Target{}) {
		return exitBadInput, errors.New("migrate needs a target: a range, as in --to 10.50.0.0/16, or a mask, as in --ipv4-bits 25")
	}
	in, err := c.readWhole(paths)
	if err != nil {
		return exitBadInput, err
	}
	m, err := plan.Migrate(in.cluster, o.target)
	if err != nil {
		return exitBadInput, err
	}
	problems := !m.Fits || hasErrors(m.Findings)
	if c.asJSON {
		return outcome(problems, c.out.json(migrateReport{
			m, list(m.Findings), list(m.Stay), list(m.Recreate), list(m.Waiting), list(m.Steps), in.cluster.Files, in.report(),
		}))
	}
	printFindings(c.out, m.Findings)
	if m.Fits { // else the steps lead nowhere, and no one should start on them
		printSteps(c.out, m.Steps)
		printTransition(c.out, m)
	}
	c.out.blank()
	in.printFiles(c.out)
	printProgress(c.out, m)
	return outcome(problems, nil)
}

// A migrateReport is a plan.Migration whose lists are never left out.
type migrateReport struct {
	plan.Migration
	Findings []plan.Finding `json:"findings"`
	Stay     []string       `json:"stay"`
	Recreate []string       `json:"recreate"`
	Waiting  []string       `json:"waiting"`
	Steps    []plan.Step    `json:"steps"`
	Files    []string       `json:"files"`
	fileReport
}

func printSteps(p *printer, steps []plan.Step) {
	p.heading("Steps")
	for i, step := range steps {
		box := textf("[ ]")
		if step.Done {
			box = textf("[x]").in(green)
		}
		lead := []span{textf(indent), box, textf(" %d. ", i+1)}
		for _, line := range wrap(step.Text) {
			p.line(append(lead, textf("%s", line))...)
			lead = []span{textf("%*s", len(indent+"[ ] 1. "), "")}
		}
	}
}

func printTransition(p *printer, m plan.Migration) {
	rows := [][]span{header("POOL", "RANGES", "BLOCKS", "STATE")}
	for _, pool := range m.Config.Pools {
		state := "active"
		if pool.Draining {
			state = "draining"
		}
		rows = append(rows, cells(pool.Name, commaList(pool.Ranges), blockSizes(pool.IPv4Bits, pool.IPv6Bits), state))
	}
	p.heading("Pools during the move")
	p.table(rows)

	rows = nil
	add := func(label string, names []string) {
		if len(names) > 0 {
			rows = append(rows, cells(label, fmt.Sprint(len(names)), someOf(names)))
		}
	}
	add("In place", m.Stay)
	add("To re-create", m.Recreate)
	add("Without a block", m.Waiting)
	if len(rows) > 0 {
		p.heading("Nodes")
		p.table(rows)
	}
}

func printProgress(p *printer, m plan.Migration) {
	total := len(m.Stay) + len(m.Recreate) + len(m.Waiting)
	switch {
	case !m.Fits:
		p.line(textf("The move does not fit: %s.", tally(m.Findings)).in(red))
	case total == 0:
		p.line(textf("The move fits.").in(bold), textf(` Add the output of "kubectl get nodes -o json" to see its progress.`))
	default:
		left := len(slices.DeleteFunc(slices.Clone(m.Steps), func(s plan.Step) bool { return s.Done }))
		bar := gauge(big.NewInt(int64(len(m.Stay))), big.NewInt(int64(total))).in(green)
		p.line(textf("Progress: ").in(bold), bar, textf("  %d of %s in place, %s left.", len(m.Stay), count(total, "node"), count(left, "step")))
	}
}
