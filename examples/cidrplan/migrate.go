package main

import (
	"errors"
	"flag"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

var migrateCommand = command{
	name:      "migrate",
	arguments: "[--to CIDRS] [--ipv4-bits N] [--ipv6-bits N] [--unused CIDRS] [--pods CIDRS] [--services CIDRS] [--pools-file] FILE...",
	summary:   "plan a move to a new pod range, block size or second IP family",
	about: `Reads a cluster and its nodes, and prints the steps of the move for its CNI and
installer. It changes nothing; run it again on fresh files to see what is left.
Exits 1 if the move does not fit.`,
	examples: []string{
		"cidrplan migrate --to 10.245.0.0/16 kubeadm.yaml nodes.json",
		"kubectl get nodes,configmaps,pods -A -o json --show-managed-fields | cidrplan migrate --to 10.244.0.0/16,fd00:244::/56 -",
		"cidrplan migrate --to 10.245.0.0/16 --pools-file kubeadm.yaml nodes.json > pools.yaml",
	},
	prepare: func(flags *flag.FlagSet, stated *overrides) action {
		var o migrateOptions
		stated.declareRanges(flags, "; the one before the move")
		flags.Func("to", "move pods to these `CIDRS`, at most one of each family (default the present ones)", func(s string) (err error) {
			o.target.Pods, err = cidr.ParseDualStack(append(o.target.Pods.Strings(), s)...)
			return err
		})
		bitsFlag(flags, &o.target.IPv4Bits, cidr.IPv4, "the present one")
		bitsFlag(flags, &o.target.IPv6Bits, cidr.IPv6, "the present one")
		flags.Func("unused", "pods need no host in these `CIDRS`, at most one of each family, so the steps may borrow them", func(s string) (err error) {
			o.target.Unused, err = cidr.ParseDualStack(append(o.target.Unused.Strings(), s)...)
			return err
		})
		flags.BoolVar(&o.poolsFile, "pools-file", false, "print only nodeipam's pools during the move, as a ConfigMap")
		return o.run
	},
}

type migrateOptions struct {
	target    plan.Target
	poolsFile bool
}

func (o *migrateOptions) run(c *console, paths []string) (exitCode, error) {
	if o.target == (plan.Target{Unused: o.target.Unused}) {
		return exitBadInput, errors.New("migrate needs a target: a range, as in --to 10.245.0.0/16, or a mask, as in --ipv4-bits 25")
	}
	if o.poolsFile && c.asJSON {
		return exitBadInput, errors.New("--pools-file prints YAML; with --json, the pools are in config")
	}
	in, err := c.loadWhole(paths)
	if err != nil {
		return exitBadInput, err
	}
	m, err := plan.Migrate(in.Cluster, o.target)
	if err != nil {
		return exitBadInput, err
	}
	switch {
	case o.poolsFile && !m.Fits:
		return exitProblems, fmt.Errorf("the move does not fit: %s", m.Findings[0].Message)
	case o.poolsFile:
		return outcome(false, c.printPoolsConfigMap(m, in))
	case c.asJSON:
		return outcome(!m.Fits, c.out.json(migrateReport{
			m, list(m.Findings), list(m.Stay), list(m.Recreate), list(m.Waiting), list(m.Steps), in.Cluster.Files, reportFiles(in),
		}))
	}
	printFindings(c.out, m.Findings)
	if m.Fits {
		printSteps(c.out, m.Steps)
		if m.UsesConfig {
			c.out.heading("Pools file")
			c.out.text(indent, m.PoolsFile)
		}
		printMovingNodes(c.out, m)
	}
	c.out.blank()
	c.printFiles(in)
	printProgress(c.out, m)
	return outcome(!m.Fits, nil)
}

// printPoolsConfigMap leaves standard output to the ConfigMap alone.
func (c *console) printPoolsConfigMap(m plan.Migration, in *manifest.Input) error {
	configMap, err := manifest.PoolsConfigMap(m, in.Files...)
	for _, f := range m.Findings {
		c.note("%s", f)
	}
	c.out.text("", string(configMap))
	return err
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
	if len(steps) > 0 {
		p.heading("Steps")
	}
	digits := len(strconv.Itoa(len(steps)))
	for i, step := range steps {
		box := textf("[ ]")
		if step.Done {
			box = textf("[x]").in(green)
		}
		lead := []span{textf(indent), box, textf(" %*d. ", digits, i+1)}
		for _, line := range wrap(step.Text) {
			p.line(append(lead, textf("%s", line))...)
			lead = []span{textf("%*s", len(indent+"[ ] . ")+digits, "")}
		}
	}
}

// A command between backquotes counts as one word, so that it can be copied from one line.
var word = regexp.MustCompile("(`[^`]*`|[^ ])+")

// wrap breaks text into lines at its spaces.
func wrap(text string) []string {
	const width = 90
	var lines []string
	for _, word := range word.FindAllString(text, -1) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func printMovingNodes(p *printer, m plan.Migration) {
	var rows [][]span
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
	left := len(slices.DeleteFunc(slices.Clone(m.Steps), func(s plan.Step) bool { return s.Done }))
	steps := count(left, "step") + " left"
	if unconfirmed := len(slices.DeleteFunc(slices.Clone(m.Steps), func(s plan.Step) bool { return !s.Unconfirmed })); unconfirmed > 0 {
		steps += fmt.Sprintf(", %d of them to confirm", unconfirmed)
	}
	switch {
	case !m.Fits:
		p.line(textf("The move does not fit: %s.", tally(m.Findings)).in(red))
	case total == 0:
		p.line(textf("The move fits.").in(bold), textf(` Add the output of "kubectl get nodes -o json" to see its progress.`))
	case len(m.Stay) == total && left > 0: // a full bar would look like the end
		p.line(textf("Progress: ").in(bold), textf("%s.", steps))
	default:
		bar := gauge(big.NewInt(int64(len(m.Stay))), big.NewInt(int64(total))).in(green)
		p.line(textf("Progress: ").in(bold), bar, textf("  %d of %s in place, %s.", len(m.Stay), count(total, "node"), steps))
	}
}
