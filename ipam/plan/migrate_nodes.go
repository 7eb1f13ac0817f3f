package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/overlap"
)

// sortNodes decides which nodes stay. Of those that share addresses, the first does.
func (m *migrator) sortNodes() {
	reserved := newAddressSet(m.reserved())
	var kept overlap.Tree[struct{}]
	var moving nodeGroup
	for _, n := range m.nodesWhere(func(*Node) bool { return true }) {
		switch blocks := n.PodCIDRs.Ranges(); {
		case !m.usesPodCIDRs: // the CNI's procedure moves those that it must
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
	m.moving = m.inMovingOrder(moving)
	m.result.Recreate = namesOf(m.moving)
}

func namesOf(nodes nodeGroup) []string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

// onTarget reports whether blocks are what the target would give a node.
func (m *migrator) onTarget(blocks []cidr.Range) bool {
	return slices.EqualFunc(blocks, m.target, func(block cidr.Range, t Network) bool {
		asked := m.askedBits(t.Range.Family())
		return t.Range.Covers(block) && (asked == 0 || asked == prefixBits(block))
	})
}

// inMovingOrder returns the nodes in an order that needs no spare room. First come
// those that free more blocks than they take. Then neighbors move together, since
// small blocks free a large one only when the last has gone. Last come those outside.
func (m *migrator) inMovingOrder(nodes nodeGroup) nodeGroup {
	type move struct {
		node  *Node
		gain  int // how many bits larger than a new block its old one is; -1 if outside
		block cidr.Range
	}
	moves := make([]move, len(nodes))
	for i, n := range nodes {
		moves[i] = move{node: n, gain: -1}
		for _, t := range m.target {
			p, _ := n.PodCIDRs.Get(t.Range.Family())
			if block := cidr.RangeOfPrefix(p); moves[i].gain < 0 && block.Overlaps(t.Range) {
				moves[i].gain, moves[i].block = max(t.Bits-p.Bits(), 0), block
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Or(cmp.Compare(b.gain, a.gain), a.block.Compare(b.block)) })
	for i, move := range moves {
		nodes[i] = move.node
	}
	return nodes
}

// allocateInTurn re-creates the nodes on a real allocator, and returns their new blocks.
func (m *migrator) allocateInTurn(order nodeGroup) (map[string]cidr.DualStack, error) {
	a, err := ipam.New(m.result.Config, m.Allocations()...)
	if err != nil {
		return nil, fmt.Errorf("the allocator refuses it: %w", err)
	}
	blocks := make(map[string]cidr.DualStack)
	for _, name := range namesOf(order) {
		a.Release(name)
		got, err := a.Allocate(ipam.Request{Owner: name})
		if err != nil {
			return nil, fmt.Errorf("in its turn, node %q gets no block: %w", name, err)
		}
		blocks[name] = got.CIDRs
	}
	for _, u := range a.Usage() {
		if toCome := m.nodeCount() - len(m.Nodes); u.Pool == targetPool && clampInt(u.Free) < toCome {
			return nil, fmt.Errorf("with %s still to come, %s has room for %d", phrase.Count(toCome, "node"), u.Family, u.Free)
		}
	}
	return blocks, nil
}

// recreateNodes adds a step for each run of nodes that wait, of workers and of
// control-plane nodes. They go in that order, unless blocks must be freed sooner.
func (m *migrator) recreateNodes() {
	waiting, controlPlane := m.nodesWhere((*Node).isWaiting), filter(m.moving, func(n *Node) bool { return n.ControlPlane })
	moving := append(filter(m.moving, func(n *Node) bool { return !n.ControlPlane }), controlPlane...)
	var order nodeGroup
	var blocks map[string]cidr.DualStack
	var err error
	for _, order = range []nodeGroup{slices.Concat(waiting, moving), slices.Concat(moving, waiting), slices.Concat(m.moving, waiting)} {
		if blocks, err = m.allocateInTurn(order); err == nil {
			break
		}
	}
	if err != nil {
		m.reportShortage(err)
		return
	}
	m.result.Recreate = namesOf(filter(order, func(n *Node) bool { return !n.isWaiting() }))
	m.warnOfControlPlane(controlPlane)
	if len(m.Nodes) == 0 && (len(m.current()) == 0 || slices.ContainsFunc(m.current(), m.isReplaced) || len(m.addedFamilies()) > 0 || m.askedBitsMayBeNew()) {
		s := m.add([]edit{manual("re-create each node whose podCIDRs do not match the target, one at a time")},
			append(m.howToRecreate(false), "To see which are left, add the output of `kubectl get nodes -o json`.")...)
		s.unverifiable, s.Unconfirmed = !m.direct, m.direct && m.origin == nil
	}
	for len(order) > 0 {
		first := order[0]
		n := slices.IndexFunc(order, func(n *Node) bool {
			return n.isWaiting() != first.isWaiting() || !n.isWaiting() && n.ControlPlane != first.ControlPlane
		})
		if n < 0 {
			n = len(order)
		}
		if first.isWaiting() {
			text := "give a block to " + order[:n].names()
			m.add([]edit{changeNodes(text, order[:n], func(n *Node) { n.PodCIDRs = blocks[n.Name] })}, "If one has just been re-created, restore its labels and taints.", awaitNode)
		} else {
			m.add([]edit{recreate(order[:n], blocks)}, m.howToRecreate(first.ControlPlane)...)
		}
		order = order[n:]
	}
}

// askedBitsMayBeNew reports whether nodes that are not in the input may have blocks of another size.
func (m *migrator) askedBitsMayBeNew() bool {
	return m.origin == nil && m.to.IPv4Bits+m.to.IPv6Bits > 0
}

// awaitNode ends a node's move. A node can be Ready, from the CNI's old files, long before it has a block.
const awaitNode = "Do not go on when the node is Ready, but when it has its block (`kubectl wait node NODE --for=jsonpath={.spec.podCIDR} --timeout=5m`) " +
	"and its CNI pod, if it has one, is ready (`kubectl get pods -A --field-selector spec.nodeName=NODE`)."

func recreate(nodes nodeGroup, blocks map[string]cidr.DualStack) edit {
	kind := "node"
	if nodes[0].ControlPlane {
		kind = "control-plane node"
	}
	text := fmt.Sprintf("re-create %s, one at a time and in this order: %s", phrase.Count(len(nodes), kind), phrase.List(namesOf(nodes), strconv.Quote))
	if len(nodes) == 1 {
		text = fmt.Sprintf("re-create %s %q", kind, nodes[0].Name)
	}
	return changeNodes(text, nodes, func(n *Node) { n.PodCIDRs, n.Written, n.Unreadable = blocks[n.Name], "", false })
}

// changeNodes returns an edit that calls change with a copy of each of the nodes.
func changeNodes(text string, nodes nodeGroup, change func(*Node)) edit {
	chosen := make(map[string]bool, len(nodes))
	for _, n := range nodes {
		chosen[n.Name] = true
	}
	return edit{text: text, apply: func(c *Cluster) bool {
		c.Nodes = slices.Clone(c.Nodes)
		for i := range c.Nodes {
			if chosen[c.Nodes[i].Name] {
				change(&c.Nodes[i])
			}
		}
		return true
	}}
}

func (m *migrator) howToRecreate(controlPlane bool) []string {
	how := []string{
		"Note the node's labels and taints, run `kubectl drain NODE --ignore-daemonsets --delete-emptydir-data` and `kubectl delete node NODE`, " +
			"and reboot it (`" + m.settings.Reboot + "`), so that it registers again without the CNI's old state. " +
			"Restore its labels and taints.",
		m.settings.Rejoin,
	}
	switch {
	case controlPlane:
		how = append(how, m.settings.ControlPlane)
	case !slices.ContainsFunc(m.Nodes, func(n Node) bool { return n.ControlPlane }):
		how = append(how, "The input does not say which nodes run the control plane.", m.settings.ControlPlane)
	case m.settings.EtcdFollowsNode:
		how = append(how, "A node that runs only etcd is not a worker: treat it as a control-plane node.")
	}
	return append(how, awaitNode)
}

// warnOfControlPlane warns if the control plane cannot spare the nodes that move.
func (m *migrator) warnOfControlPlane(moving nodeGroup) {
	const quorum = 3 // the fewest etcd members that can lose one
	all := m.nodesWhere(func(n *Node) bool { return n.ControlPlane })
	switch title := component.Of(m.installer).Title; {
	case len(moving) == 0:
	case m.settings.EtcdFollowsNode && len(all) < quorum:
		m.warn(fmt.Sprintf("the control plane is only %s: the API server is down while one is re-created, and if %s runs etcd there, "+
			"deleting the Node removes a member that the cluster cannot spare", all.names(), title),
			fmt.Sprintf("back up the datastore; if it is etcd, first join servers until there are %d", quorum), all.sources()...)
	case len(all) == 1:
		m.warn(all.names()+" is the only control-plane node: the API server is down while it reboots, and no node gets a block until it is back",
			"back up etcd and choose a quiet time, or first add more control-plane nodes", all.sources()...)
	}
}
