package plan

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/overlap"
)

// A Target is the pod network that a cluster is to have. Whatever is zero stays as
// it is. It is a comparable value, safe for concurrent use.
type Target struct {
	// Pods is the whole new pod range. To add a family, give the old range too.
	Pods cidr.DualStack `json:"pods,omitzero"`
	// IPv4Bits and IPv6Bits are the new node masks. If one is set, nodes whose blocks
	// are of another size are re-created.
	IPv4Bits int `json:"ipv4Bits,omitempty"`
	IPv6Bits int `json:"ipv6Bits,omitempty"`
}

// A Migration is the way from a cluster's pod network to a [Target]. The zero
// Migration does not fit and has no steps. It is safe for concurrent readers.
type Migration struct {
	// Fits says that the target is sound, and that every node gets a block when they
	// are re-created one at a time. If not, Findings has an error that says why.
	Fits bool `json:"fits"`
	// Findings are about the target, worst first.
	Findings []Finding `json:"findings,omitempty"`

	// Each node is named in one of these. Those in Stay have the blocks that they
	// should. Those in Recreate must be deleted and join again, in that order, since
	// podCIDRs cannot be changed. Those in Waiting have no block yet.
	Stay     []string `json:"stay,omitempty"`
	Recreate []string `json:"recreate,omitempty"`
	Waiting  []string `json:"waiting,omitempty"`

	// Config is the allocator's for the transition: the pool "target", then the old
	// ranges as draining pools. Load it with [Cluster.Allocations].
	Config ipam.Config `json:"config"`
	// Steps are in the order in which to take them.
	Steps []Step `json:"steps,omitempty"`
}

// A Step is one thing to do in a [Migration]. The zero Step is never part of one.
// It is a comparable value, safe for concurrent use.
type Step struct {
	Text string `json:"text"`
	Done bool   `json:"done"` // the Cluster shows that it has been taken, or is no longer needed
}

// Migrate plans the move of a live cluster to another pod range, a wider one, a new
// node mask or a second family. Called again with the cluster as it has become, it
// shows what is left to do.
//
// A target that does not fit is no error: see [Migration.Fits]. The error wraps
// [ErrInvalid], for a target that makes no sense or nodes without distinct names.
func Migrate(c Cluster, to Target) (Migration, error) {
	m := &migrator{resolved: resolve(c), to: to}
	if err := cmp.Or(m.resolveTarget(), m.checkNames()); err != nil {
		return Migration{}, err
	}
	m.sortNodes()
	m.result.Config = m.transition()
	m.result.Findings = m.checkTarget()
	if !hasError(m.result.Findings) {
		m.result.Findings = append(m.rehearse(), m.result.Findings...)
	}
	m.result.Fits = !hasError(m.result.Findings)
	m.result.Steps = m.steps()
	return m.result, nil
}

func hasError(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == SeverityError })
}

// A migrator works out one Migration.
type migrator struct {
	*resolved
	to     Target
	target []Network // the new pod ranges, with Bits
	result Migration
}

// current returns the pod ranges that the target replaces.
func (m *migrator) current() []Network {
	return pick(m.Allocator == CNI, m.cniPools, m.allocatorRanges())
}

func (m *migrator) resolveTarget() error {
	current := filter(m.current(), Network.isActive)
	ranges := m.to.Pods.Ranges()
	if len(ranges) == 0 {
		ranges = rangesOf(distinct(current, func(n Network) cidr.Range { return n.Range }))
		if len(ranges) == 0 || len(ranges) > len(familiesOf(current)) {
			return fmt.Errorf("%w: the target has no pod range, and the cluster has %s to keep; give the new range", ErrInvalid,
				pick(len(ranges) == 0, "none", "no single one"))
		}
	}
	var component Component // whose rules the target must meet
	if len(current) > 0 && !current[0].restates() {
		component = current[0].Component
	}
	for _, r := range ranges {
		m.target = append(m.target, Network{Role: RolePod, Range: r, Component: component, Bits: m.targetBits(r.Family(), current)})
	}
	for _, f := range bothFamilies {
		switch bits := m.askedBits(f); {
		case bits < 0 || bits > f.BitLen():
			return fmt.Errorf("%w: an %s node mask of %d; use 1 to %d", ErrInvalid, f, bits, f.BitLen())
		case bits != 0 && len(ofFamily(m.target, f)) == 0:
			return fmt.Errorf("%w: an %s node mask, but no %[2]s range in %s; add one, or drop the mask", ErrInvalid, f, phrase.Commas(ranges))
		}
	}
	return nil
}

func (m *migrator) askedBits(f cidr.Family) int { return byFamily(f, m.to.IPv4Bits, m.to.IPv6Bits) }

// targetBits returns the mask that is asked for, or else the one in use.
func (m *migrator) targetBits(f cidr.Family, current []Network) int {
	if bits := m.askedBits(f); bits != 0 {
		return bits
	}
	if same := ofFamily(current, f); len(same) > 0 && !same[0].restates() {
		return same[0].Bits
	}
	shortest := 0 // no setting is known, but the nodes show it
	for i := range m.Nodes {
		if block, ok := m.Nodes[i].PodCIDRs.Get(f); ok && (shortest == 0 || block.Bits() < shortest) {
			shortest = block.Bits()
		}
	}
	return cmp.Or(byFamily(f, m.IPv4Bits, m.IPv6Bits), shortest, defaultBits(f))
}

func (m *migrator) checkNames() error {
	seen := make(map[string]bool, len(m.Nodes))
	for i := range m.Nodes {
		name := m.Nodes[i].Name
		if name == "" || seen[name] {
			return fmt.Errorf("%w: the node name %q is empty or repeated; list each node once, by name", ErrInvalid, name)
		}
		seen[name] = true
	}
	return nil
}

// sortNodes decides which nodes stay. Of those that share addresses, the first does.
func (m *migrator) sortNodes() {
	reserved := newAddressSet(m.reserved())
	var kept overlap.Tree[struct{}]
	var moving nodeGroup
	for _, n := range m.nodesWhere(func(*Node) bool { return true }) {
		blocks := n.PodCIDRs.Ranges()
		switch {
		case n.isWaiting() && m.Allocator == CNI:
			m.result.Stay = append(m.result.Stay, n.Name)
		case n.isWaiting():
			m.result.Waiting = append(m.result.Waiting, n.Name)
		case n.Unreadable, !m.onTarget(blocks), slices.ContainsFunc(blocks, reserved.Overlaps), slices.ContainsFunc(blocks, kept.Overlaps):
			moving = append(moving, n)
		default:
			m.result.Stay = append(m.result.Stay, n.Name)
			for _, block := range blocks {
				_ = kept.Insert(block, struct{}{}) // fails only on an invalid range
			}
		}
	}
	m.result.Recreate = m.inMovingOrder(moving)
}

// onTarget reports whether blocks are what the target would give a node.
func (m *migrator) onTarget(blocks []cidr.Range) bool {
	return slices.EqualFunc(blocks, m.target, func(block cidr.Range, t Network) bool {
		asked := m.askedBits(t.Range.Family())
		return t.Range.Covers(block) && (asked == 0 || asked == prefixBits(block))
	})
}

// inMovingOrder names the nodes in an order that needs no spare room: first those
// that free more blocks than they take, then neighbours together, since small
// blocks free a large one only when the last has gone, and last those outside.
func (m *migrator) inMovingOrder(nodes nodeGroup) []string {
	type move struct {
		name  string
		gain  int // how many bits larger than a new block its old one is; -1 if outside
		block cidr.Range
	}
	moves := make([]move, len(nodes))
	for i, n := range nodes {
		moves[i] = move{name: n.Name, gain: -1}
		for _, t := range m.target {
			p, _ := n.PodCIDRs.Get(t.Range.Family())
			if block := cidr.RangeOfPrefix(p); moves[i].gain < 0 && block.Overlaps(t.Range) {
				moves[i].gain, moves[i].block = max(t.Bits-p.Bits(), 0), block
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Or(cmp.Compare(b.gain, a.gain), a.block.Compare(b.block)) })
	var names []string
	for _, move := range moves {
		names = append(names, move.name)
	}
	return names
}

// transition returns the allocator's configuration while both ranges are in use.
func (m *migrator) transition() ipam.Config {
	pods := slices.Clone(m.target)
	for i := range pods {
		pods[i].Name = "target"
	}
	for _, old := range poolsOf(m.allocatorRanges()) {
		if slices.ContainsFunc(old, m.isReplaced) {
			for _, n := range old {
				n.Draining, n.Name = true, pick(n.Name == "target", "", n.Name)
				pods = append(pods, n)
			}
		}
	}
	return ipam.Config{Pools: ipamPools(pods, "old"), Reserved: m.reserved()}
}

// isReplaced reports whether the pod range n has blocks that the target has not.
func (m *migrator) isReplaced(n Network) bool {
	return !slices.ContainsFunc(m.target, func(t Network) bool { return t.Range.Covers(n.Range) && t.Bits == n.Bits })
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
