package plan

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam"
)

// A PoolsFile holds what the pools file of examples/nodeipam says beside its pools'
// ranges, which are Networks of [NodeIPAM].
type PoolsFile struct {
	// Reserved is given to no node. Unlike a network with RoleReserved, it may lie in a pool.
	Reserved []cidr.Range  `json:"reserved,omitempty"`
	Pools    []PoolOptions `json:"pools,omitempty"`
	// Unreadable is a value in the file that could not be read, or the flag that names
	// a file that was not given. A replacement would lose it.
	Unreadable Source `json:"unreadable,omitzero"`
}

// PoolOptions are the settings of the pool of that Name, as in [ipam.Pool].
type PoolOptions struct {
	Name           string       `json:"name"`
	NodeSelector   string       `json:"nodeSelector,omitempty"` // a label selector, as JSON
	Order          ipam.Order   `json:"order,omitempty"`
	SkipEnds       bool         `json:"skipEnds,omitempty"`
	SkipZeroAnd255 bool         `json:"skipZeroAnd255,omitempty"`
	Exclude        []cidr.Range `json:"exclude,omitempty"`
}

// options returns those of the pool that n belongs to.
func (f PoolsFile) options(n Network) PoolOptions {
	i := slices.IndexFunc(f.Pools, func(o PoolOptions) bool { return o.Name == n.Name })
	if i < 0 || n.Component != NodeIPAM {
		return PoolOptions{}
	}
	return f.Pools[i]
}

func (o PoolOptions) apply(p *ipam.Pool) {
	p.Order, p.SkipEnds, p.SkipZeroAnd255, p.Exclude = o.Order, o.SkipEnds, o.SkipZeroAnd255, slices.Clone(o.Exclude)
}

// applyPoolOptions gives each pool the options of the pod range that it starts
// with, and returns the pools' node selectors.
func (r *resolved) applyPoolOptions(pools []ipam.Pool) []string {
	selectors := make([]string, len(pools))
	for i := 0; i < len(pools) && len(r.PoolsFile.Pools) > 0; i++ {
		p := &pools[i]
		same := filter(r.pods, func(n Network) bool { return n.Range == p.Ranges[0] })
		if len(same) > 0 {
			named := max(slices.IndexFunc(same, func(n Network) bool { return n.Name == p.Name }), 0)
			options := r.PoolsFile.options(same[named])
			options.apply(p)
			selectors[i] = options.NodeSelector
		}
	}
	return selectors
}

// keepPoolsFile carries what the running pools file says into the migration's
// Config and PoolsFile, or refuses the migration if something would be lost.
func (m *migrator) keepPoolsFile() {
	if at := m.PoolsFile.Unreadable; at != (Source{}) {
		m.refuse("the running pools file, or part of it, could not be read (%s), and a new file would lose it", at)
		m.remedy = "add its ConfigMap to the input, and correct what `cidrplan check` reports in it"
	}
	pools := m.result.Config.Pools
	if len(pools) == 0 || pools[0].Name != targetPool { // The target holds no block, which is reported.
		return
	}
	target := m.targetOptions()
	target.apply(&pools[0])
	selectors := append([]string{target.NodeSelector}, m.applyPoolOptions(pools[1:])...)
	m.result.PoolsFile = m.formatPoolsFile(selectors)
}

// targetOptions returns those that the target takes over from the pools that serve nodes now.
func (m *migrator) targetOptions() PoolOptions {
	active := filter(m.pods, Network.isActive)
	if len(active) == 0 {
		active = m.pods
	}
	var options PoolOptions
	if len(active) > 0 {
		forAll := slices.IndexFunc(active, func(n Network) bool { return m.PoolsFile.options(n).NodeSelector == "" })
		options = m.PoolsFile.options(active[max(forAll, 0)])
	}
	others := filter(active, func(n Network) bool { return m.PoolsFile.options(n).NodeSelector != options.NodeSelector })
	switch {
	case len(others) == 0:
	case options.NodeSelector != "", slices.ContainsFunc(others, m.overlapsTarget):
		m.refuse("%s has a nodeSelector of its own, which the target's single pool cannot keep", namePools(others[:1]))
		m.remedy = "edit the pools file by hand: add a new pool for each nodeSelector, mark the old ones as draining, and re-create their nodes"
	default:
		m.warn(namePools(others)+" will drain, and the nodes that its nodeSelector picks will share the target with all others",
			"to keep them apart, give them a new pool of their own in the pools file", sourcesOf(others)...)
	}
	var excluded []cidr.Range
	for _, o := range m.PoolsFile.Pools {
		excluded = append(excluded, o.Exclude...)
	}
	options.Exclude = filter(cidr.Merge(excluded...), newAddressSet(rangesOf(m.target)).Overlaps)
	return options
}

// formatPoolsFile writes the migration's Config. Of the ranges that the running file
// does not reserve, which include every node's address, it keeps those in a pool.
func (m *migrator) formatPoolsFile(selectors []string) string {
	var b strings.Builder
	var all []cidr.Range
	write := func(isSet bool, format string, args ...any) {
		if isSet {
			fmt.Fprintf(&b, format+"\n", args...)
		}
	}
	b.WriteString("pools:\n")
	for i, p := range m.result.Config.Pools {
		all = append(all, p.Ranges...)
		write(true, "  - name: %q\n    ranges: %s", p.Name, flowList(p.Ranges))
		write(p.IPv4Bits != 0, "    ipv4Bits: %d", p.IPv4Bits)
		write(p.IPv6Bits != 0, "    ipv6Bits: %d", p.IPv6Bits)
		write(p.Draining, "    draining: true")
		write(p.Order != ipam.NextFit, "    order: %s", p.Order)
		write(p.SkipEnds, "    skipEnds: true")
		write(p.SkipZeroAnd255, "    skipZeroAnd255: true")
		write(len(p.Exclude) > 0, "    exclude: %s", flowList(p.Exclude))
		write(selectors[i] != "", "    nodeSelector: %s", selectors[i])
	}
	reserved := m.result.Config.Reserved
	inPools := cidr.Subtract(reserved, cidr.Subtract(reserved, all))
	reserved = slices.Concat(m.PoolsFile.Reserved, cidr.Subtract(inPools, m.PoolsFile.Reserved))
	write(len(reserved) > 0, "reserved: %s", flowList(reserved))
	return b.String()
}

func flowList(ranges []cidr.Range) string {
	return `["` + strings.ReplaceAll(phrase.Commas(ranges), ",", `", "`) + `"]`
}
