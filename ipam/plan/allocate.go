package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/overlap"
)

// An Assignment is the blocks that [Allocate] plans for a cluster's nodes.
type Assignment struct {
	// Config is the one that was used, with its block lengths and all that it reserves.
	Config ipam.Config `json:"config"`
	// KeptOut holds the parts of [Cluster.InUse] that touch a pool which is not draining.
	KeptOut []Network `json:"keptOut,omitempty"`
	// Allocations has every node, by name. Those in Unallocated have no CIDRs.
	Allocations []ipam.Allocation `json:"allocations,omitempty"`
	Granted     []string          `json:"granted,omitempty"` // the nodes whose blocks are new
	Unallocated []Unallocated     `json:"unallocated,omitempty"`
	Conflicts   []ipam.Conflict   `json:"conflicts,omitempty"`
	Usage       []ipam.Usage      `json:"usage,omitempty"`
}

// Unallocated is a node that has no known block, and gets none.
type Unallocated struct {
	Owner string `json:"owner"`
	// Reason is "exhausted" if no pool has room, or "unreadable" for a node with that mark.
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Allocate plans blocks from the pools in cfg for those of c's nodes that lack them,
// in their order. No block touches another node's, or anything in [Cluster.InUse].
// A pool that sets no block length takes c's node mask.
//
// A node that finds no room is not an error: see [Assignment.Unallocated]. The error
// wraps [ErrInvalid] for a node that is given twice or has no name, [ipam.ErrInvalid]
// for a bad cfg, and [ipam.ErrConflict] if over a million pairs of nodes share addresses.
func Allocate(c Cluster, cfg ipam.Config) (Assignment, error) {
	if err := cmp.Or(c.checkEachNodeOnce(), checkConflictCount(c.heldBlocks())); err != nil {
		return Assignment{}, err
	}
	var a Assignment
	a.Config, a.KeptOut = resolve(c).complete(cfg)
	allocator, err := ipam.New(a.Config, c.Allocations()...)
	if err != nil {
		return Assignment{}, err
	}
	for _, node := range c.Nodes {
		switch {
		case !node.PodCIDRs.IsZero():
		case node.Unreadable:
			a.Unallocated = append(a.Unallocated, Unallocated{node.Name, "unreadable", "its podCIDRs cannot be read, nor changed once set"})
		default:
			if _, err := allocator.Allocate(ipam.Request{Owner: node.Name}); err != nil {
				a.Unallocated = append(a.Unallocated, Unallocated{node.Name, "exhausted", strings.TrimPrefix(err.Error(), "ipam: ")})
			} else {
				a.Granted = append(a.Granted, node.Name)
			}
		}
	}
	a.Allocations, a.Conflicts, a.Usage = allocator.Allocations(), allocator.Conflicts(), allocator.Usage()
	for _, n := range a.Unallocated {
		a.Allocations = append(a.Allocations, ipam.Allocation{Owner: n.Owner})
	}
	slices.SortFunc(a.Allocations, func(a, b ipam.Allocation) int { return strings.Compare(a.Owner, b.Owner) })
	return a, nil
}

// InUse returns the addresses that no new block of a node may touch: every network but
// pod ranges and those that are Tentative, the addresses of nodes, name servers and
// Services, the blocks that a CNI holds outside podCIDRs, and what a pools file
// reserves or excludes. A block has RolePod, and the name of its node.
func (c Cluster) InUse() []Network {
	all := filter(c.Networks, func(n Network) bool { return n.Role != RolePod && !n.Tentative })
	add := func(role Role, name string, at Source, ranges ...cidr.Range) {
		for _, r := range ranges {
			all = append(all, Network{Role: role, Name: name, Range: r, Source: at})
		}
	}
	podCIDRs := newAddressSet(c.heldBlocks())
	for _, n := range c.Nodes {
		for _, a := range n.Addresses {
			add(RoleNode, n.Name, n.Source, rangeOfAddr(a))
		}
		for _, block := range n.CNIBlocks {
			add(RolePod, n.Name, n.Source, podCIDRs.without(cidr.RangeOfPrefix(block))...)
		}
	}
	services := newAddressSet(rangesOf(filter(c.Networks, func(n Network) bool { return n.Role == RoleService && n.isValid() })))
	for _, n := range c.Held {
		switch n.Role {
		case RolePod:
			add(n.Role, n.Name, n.Source, podCIDRs.without(n.Range)...)
		case RoleService:
			add(n.Role, n.Name, n.Source, services.without(n.Range)...)
		default:
			add(n.Role, n.Name, n.Source, n.Range)
		}
	}
	for _, a := range c.DNS {
		add(RoleService, "DNS", c.source("dns"), services.without(rangeOfAddr(a))...)
	}
	for _, ip := range c.ExternalIPs {
		add(RoleLoadBalancer, ip.Service, ip.Source, rangeOfAddr(ip.Addr))
	}
	add(RoleReserved, "", c.source("poolsFile"), c.PoolsFile.Reserved...)
	for _, pool := range c.PoolsFile.Pools {
		add(RoleReserved, pool.Name, c.source("poolsFile"), pool.Exclude...)
	}
	return filter(all, Network.isValid)
}

// complete returns cfg with the cluster's node masks, and with what is in use reserved.
func (r *resolved) complete(cfg ipam.Config) (_ ipam.Config, keptOut []Network) {
	var open []cidr.Range
	cfg.Pools = slices.Clone(cfg.Pools)
	for i := range cfg.Pools {
		p := &cfg.Pools[i]
		for _, own := range p.Ranges {
			if bits := byFamily(own.Family(), &p.IPv4Bits, &p.IPv6Bits); *bits == 0 && own.IsValid() {
				*bits = r.maskFor(own)
			}
		}
		if !p.Draining {
			open = append(open, p.Ranges...)
		}
	}
	pools := newAddressSet(open)
	keptOut = filter(r.InUse(), func(n Network) bool { return pools.Overlaps(n.Range) })
	slices.SortStableFunc(keptOut, func(a, b Network) int { return a.Range.Compare(b.Range) })
	keptOut = distinct.By(keptOut, func(n Network) Network { return Network{Role: n.Role, Range: n.Range} })
	cfg.Reserved = slices.Concat(cfg.Reserved, cidr.Merge(rangesOf(keptOut)...))
	return cfg, keptOut
}

// maskFor returns the block length of the allocator's range that overlaps pool, or
// else of the first that serves new nodes.
func (r *resolved) maskFor(pool cidr.Range) int {
	same := ofFamily(r.pods, pool.Family())
	overlapping := filter(same, func(n Network) bool { return n.Range.Overlaps(pool) })
	if best := slices.Concat(filter(overlapping, Network.isActive), overlapping, filter(same, Network.isActive)); len(best) > 0 {
		return best[0].Bits
	}
	return r.nodeBits(pool.Family())
}

func (c Cluster) checkEachNodeOnce() error {
	seen := make(map[string]bool, len(c.Nodes))
	for _, n := range c.Nodes {
		switch {
		case n.Name == "":
			return fmt.Errorf("%w: a node has no name to record its blocks under%s; give it metadata.name", ErrInvalid, at(n.Source))
		case seen[n.Name]:
			return fmt.Errorf("%w: two nodes are named %q%s; give each node once", ErrInvalid, n.Name, at(n.Source))
		}
		seen[n.Name] = true
	}
	for _, f := range c.Findings {
		// It is not known which of the two blocks the node has.
		if f.Code == CodeContradiction && f.Severity == SeverityError && len(f.Sources) > 0 && strings.Contains(strings.ToLower(f.Sources[0].Field), "spec.podcidr") {
			return fmt.Errorf("%w: %s; give each node once, from one dump", ErrInvalid, f.Message)
		}
	}
	return nil
}

// checkConflictCount keeps an Assignment within memory: 5,000 clones of one node are
// twelve million pairs.
func checkConflictCount(blocks []cidr.Range) error {
	var tree overlap.Tree[struct{}]
	for _, block := range blocks {
		_ = tree.Insert(block, struct{}{}) // fails only on an invalid range
	}
	pairs := 0
	for range tree.Conflicts() {
		if pairs++; pairs > 1_000_000 {
			return fmt.Errorf("%w: over 1,000,000 pairs of nodes share addresses, too many to list; check the cluster, which groups them", ipam.ErrConflict)
		}
	}
	return nil
}
