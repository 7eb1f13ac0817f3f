package main

import (
	"math/big"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

func (r allocateReport) print(c *console, in *manifest.Input) {
	p := c.out
	r.printNodes(p)
	r.printUsage(p)
	r.printKeptOut(p)
	r.printConflicts(p)
	printFindings(p, r.Findings)
	p.blank()
	if len(in.Skipped)+len(in.Cluster.Gaps) > 0 {
		c.printFiles(in)
	}
	if i := slices.IndexFunc(r.Unallocated, func(n plan.Unallocated) bool { return n.Reason == reasonExhausted }); i >= 0 {
		p.line(textf("error:").in(red), textf(" %s", r.Unallocated[i].Message))
	}
	p.line(textf("%s", r.summary()).in(bold))
}

func (r allocateReport) printKeptOut(p *printer) {
	if len(r.KeptOut) == 0 {
		return
	}
	rows := [][]span{header("RANGE", "ROLE", "NAME", "SOURCE")}
	for _, n := range r.KeptOut[:min(len(r.KeptOut), mostListed)] {
		rows = append(rows, cells(n.Range.String(), string(n.Role), n.Name, n.Source.String()))
	}
	p.heading("Kept out of")
	p.table(rows)
	if more := len(r.KeptOut) - mostListed; more > 0 {
		p.printf(indent+"and %s; --json has them all", count(more, "more range"))
	}
}

// isInAPool reports whether each of the blocks lies in a range of a pool.
func (r allocateReport) isInAPool(blocks cidr.DualStack) bool {
	return slices.ContainsFunc(r.Config.Pools, func(p ipam.Pool) bool { return len(cidr.Subtract(blocks.Ranges(), p.Ranges)) == 0 })
}

func (r allocateReport) printNodes(p *printer) {
	granted, conflicted := map[string]bool{}, map[string]bool{}
	for _, name := range r.Granted {
		granted[name] = true
	}
	for _, c := range r.Conflicts {
		conflicted[c.A], conflicted[c.B] = true, true
	}
	rows := [][]span{header("NODE", "PLAN", "POD CIDRS", "POOL", "NOTE")}
	for _, a := range r.Allocations {
		verb, note := textf("keeps"), span{}
		switch {
		case a.CIDRs.IsZero():
			continue // listed last, with the reason
		case granted[a.Owner]:
			verb = textf("gets").in(green)
		case conflicted[a.Owner]:
			note = textf("conflict: shares addresses").in(red)
		case a.Status == ipam.Draining:
			note = textf("draining: re-create it to move").in(yellow)
		case a.Status == ipam.Foreign && r.isInAPool(a.CIDRs):
			note = textf("foreign: overlaps what is kept out").in(yellow)
		case a.Status == ipam.Foreign:
			note = textf("foreign: in no pool").in(yellow)
		}
		rows = append(rows, []span{textf("%s", a.Owner), verb, textf("%s", a.CIDRs), textf("%s", a.Pool), note})
	}
	for _, n := range r.Unallocated {
		verb, note := "waits", "no room in any pool"
		if n.Reason == reasonUnreadable {
			verb, note = "keeps", "unreadable: see below"
		}
		rows = append(rows, []span{textf("%s", n.Owner), textf("%s", verb), {}, {}, textf("%s", note).in(red)})
	}
	if len(rows) > 1 {
		p.heading("Nodes")
		p.table(rows)
	}
}

func (r allocateReport) printUsage(p *printer) {
	rows := [][]span{header("POOL", "RANGES", "NODES", "BLOCKS", "FREE", "TAKEN")}
	for _, u := range r.Usage {
		pool := r.Config.Pools[slices.IndexFunc(r.Config.Pools, func(pool ipam.Pool) bool { return pool.Name == u.Pool })]
		row := cells(u.Pool, phrase.Commas(ofFamily(u.Family, pool.Ranges)), number(big.NewInt(int64(u.Owners))), number(u.Capacity), number(u.Free))
		rows = append(rows, append(row, gauge(new(big.Int).Sub(u.Capacity, u.Free), u.Capacity)))
	}
	p.heading("Pools")
	p.table(rows)
}

func (r allocateReport) printConflicts(p *printer) {
	if len(r.Conflicts) == 0 {
		return
	}
	p.heading("Conflicts")
	for _, c := range r.Conflicts[:min(len(r.Conflicts), mostListed)] {
		p.printf(indent+"%s and %s share %s", c.A, c.B, c.Shared)
	}
	if more := len(r.Conflicts) - mostListed; more > 0 {
		p.printf(indent+"and %s", count(more, "more pair"))
	}
	p.line(textf(indent+"fix:").in(green), textf(" drain one node of each pair, delete it and let it join again"))
}

// summary returns "7 nodes: 2 new, 2 in place, 2 draining, 1 foreign."
func (r allocateReport) summary() string {
	byStatus, byReason := map[ipam.Status]int{}, map[string]int{}
	for _, a := range r.Allocations {
		byStatus[a.Status]++
	}
	for _, n := range r.Unallocated {
		byReason[n.Reason]++
	}
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, number(big.NewInt(int64(n)))+" "+what)
		}
	}
	add(len(r.Granted), "new")
	add(byStatus[ipam.Active]-len(r.Granted), "in place")
	add(byStatus[ipam.Draining], "draining")
	add(byStatus[ipam.Foreign], "foreign")
	add(byReason[reasonExhausted], "without room")
	add(byReason[reasonUnreadable], "unreadable")
	if len(parts) == 0 {
		return "No nodes."
	}
	text := count(len(r.Allocations), "node") + ": " + strings.Join(parts, ", ")
	if len(r.Conflicts) > 0 {
		text += "; " + count(len(r.Conflicts), "conflict")
	}
	return text + "."
}
