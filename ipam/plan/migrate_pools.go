package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/proxymode"
)

// movePools is the procedure for a CNI that has its own pools. No Node is re-created.
func (m *migrator) movePools() {
	// A disabled pool over another network only tells the CNI not to masquerade traffic to it.
	reserved := newAddressSet(m.result.Config.Reserved)
	pools := withoutRepeats(m.withBits(filter(m.withRole(RolePod), func(n Network) bool {
		return n.isCNIPool() && (n.isActive() || !reserved.covers(n.Range))
	})))
	kept, old := filter(pools, m.keepsPool), filter(pools, func(n Network) bool { return !m.keepsPool(n) })
	temporary := m.temporaryPools(old)
	pods := slices.Concat(rangesOf(m.target), rangesOf(pools), rangesOf(temporary), m.heldCNIBlocks())

	if i := slices.IndexFunc(pools, func(n Network) bool { return n.Default }); i >= 0 {
		m.warn("no pool is in the input, so the steps assume "+describe(pools[i]), "add the CNI's pools as the running cluster has them", pools[i].Source)
	}
	m.prepareFamilies()
	m.widenProxy(pods, false)
	narrowRouting := m.widenNativeRouting(pods)
	if m.cni.Pools == component.DrainPools {
		m.drainPools(kept, old, temporary)
	} else {
		m.editList(kept, old)
	}
	m.restartForFamily()
	narrowRouting()
	if !m.to.Pods.IsZero() {
		m.narrowProxy()
		m.restateBesidePools()
	}
}

// restateBesidePools gives the installer the target, though no pod gets an address
// from its range. kube-controller-manager may then exit on the old podCIDRs, unless
// the range only grows.
func (m *migrator) restateBesidePools() {
	change, stated := installerChange{services: m.grownServices()}, m.statements()
	var why []string
	if len(stated) > 0 {
		change.pods, change.others = rangesOf(m.target), m.masksToValidate()
	}
	grows := slices.EqualFunc(m.pods, m.target, func(n, t Network) bool {
		return t.Range.Covers(n.Range) && n.Bits-prefixBits(t.Range) <= component.Of(KubeControllerManager).Blocks.MaxGap.IPv6
	})
	if len(stated) > 0 && m.Allocator == ControllerManager && !grows {
		change.others = append(change.others, m.setAllocation(false))
		why = append(why, m.cniTitle()+" ignores podCIDRs, so it is left as the only allocator.")
	}
	m.changeInstaller(change, why...)
}

func (m *migrator) keepsPool(n Network) bool {
	asked := m.askedBits(n.Range.Family())
	return m.inTarget(n.Range) && (asked == 0 || asked == n.Bits)
}

func (m *migrator) overlapsTarget(n Network) bool {
	return slices.ContainsFunc(m.target, func(t Network) bool { return t.Range.Overlaps(n.Range) })
}

// missingPools returns the parts of the target that kept lacks, as CIDRs that hold a block.
func (m *migrator) missingPools(kept []Network) []Network {
	var missing []Network
	for _, t := range m.target {
		for _, r := range wholeBlocks(cidr.Subtract([]cidr.Range{t.Range}, rangesOf(kept)), t.Bits) {
			t.Range = r
			missing = append(missing, t)
		}
	}
	return missing
}

const temporaryPrefix = "temporary-"

func isTemporary(n Network) bool { return strings.HasPrefix(n.Name, temporaryPrefix) }

// poolName returns a name for a pool of r that is valid for an object: "10-50-0-0-16".
func poolName(r cidr.Range) string {
	return strings.Join(strings.FieldsFunc(r.String(), func(c rune) bool { return strings.ContainsRune(".:/", c) }), "-")
}

// temporaryPools returns the pools that must hold the pods while old pools that
// overlap the target are deleted.
func (m *migrator) temporaryPools(old []Network) []Network {
	var pools []Network
	for _, t := range m.target {
		f := t.Range.Family()
		same := ofFamily(old, f)
		apart := filter(same, func(n Network) bool { return n.isActive() && !m.overlapsTarget(n) })
		if m.cni.Pools != component.DrainPools || !slices.ContainsFunc(same, m.overlapsTarget) ||
			slices.ContainsFunc(apart, isTemporary) || sizeOf(rangesOf(apart)).Cmp(t.Range.Size()) >= 0 {
			continue
		}
		if t.Range = m.temporaryRange(t); !t.Range.IsValid() {
			m.refuse("%s refuses pools that overlap, and there is no free %s range for a temporary one", m.cniTitle(), f)
			continue
		}
		t.Name = temporaryPrefix + poolName(t.Range)
		pools = append(pools, t)
	}
	return pools
}

// temporaryRange returns a free range like t's. The cluster alone cannot show that
// no host is in it, so it comes from Target.Unused.
func (m *migrator) temporaryRange(t Network) cidr.Range {
	space := m.freeSpace()
	free := space.like(t)
	if !free.IsValid() {
		return free
	}
	taken := slices.Concat(rangesOf(space.valid), space.nodeAddresses(), space.heldBlocks(), space.heldCNIBlocks())
	if placed, err := cidr.Fit(rangesOfFamily(m.to.Unused.Ranges(), free.Family()), taken, prefixBits(free)); err == nil {
		return cidr.RangeOfPrefix(placed[0])
	}
	m.needUnused(free, fmt.Sprintf("a pool's cidr and %s cannot change, so pods must pass through a temporary /%d pool, such as %s: they would lose every host there",
		m.cni.BlockSize.IPv4, prefixBits(free), free))
	return free
}

// drainPools adds pools for the target, and retires the old ones. Pools cannot
// overlap or change, so those in the target's way go first.
func (m *migrator) drainPools(kept, old, temporary []Network) {
	m.addPools(temporary, fmt.Sprintf("A pool's cidr and %s cannot change, and pools cannot overlap, so pods move twice. "+
		"To see the progress, plan again with %s as the target's range.", m.cni.BlockSize.IPv4, phrase.Commas(rangesOf(m.target))))
	m.retirePools(filter(old, m.overlapsTarget))

	missing := m.missingPools(kept)
	for i, n := range missing {
		missing[i].Name = "pods-" + poolName(n.Range)
	}
	m.addPools(missing, "")
	if disabled := filter(kept, func(n Network) bool { return n.Draining }); len(disabled) > 0 {
		m.add([]edit{setDraining("enable "+namePools(disabled)+` again, with the nodeSelector "all()"`, disabled, false)}, m.applyCNI())
	}
	m.retirePools(append(filter(old, func(n Network) bool { return !m.overlapsTarget(n) }), temporary...))
}

func (m *migrator) addPools(pools []Network, why string) {
	var edits []edit
	for _, n := range pools {
		text := fmt.Sprintf("add the pool %q with cidr %s and %s %d", n.Name, n.Range, m.cni.BlockSize.Of(n.Range.Family()), n.Bits)
		edits = append(edits, edit{text: text, apply: func(c *Cluster) bool {
			c.Networks = append(slices.Clip(c.Networks), n)
			return true
		}})
	}
	m.add(edits, "Copy the encapsulation and natOutgoing of the present pool.", m.applyCNI(), why)
}

func (m *migrator) retirePools(pools []Network) {
	if len(pools) == 0 {
		return
	}
	names := namePools(pools)
	m.add([]edit{setDraining("disable "+names+`, by setting nodeSelector to "!all()"`, pools, true)}, m.applyCNI(), "Running pods keep their addresses.")
	m.add([]edit{manual("delete the pods that have an address in %s, a few at a time", phrase.List(rangesOf(pools), cidr.Range.String))},
		"`kubectl get pods -A -o wide` shows them. Check that their replacements get other addresses, and work.").unverifiable = true
	m.add([]edit{setNetworks("when no pod has such an address, delete "+names, among(pools), nil)}, m.applyCNI())
}

func namePools(pools []Network) string {
	return phrase.List(pools, func(n Network) string {
		if n.Name == "" {
			return "the pool " + n.Range.String() + at(n.Source)
		}
		return fmt.Sprintf("the pool %q%s", n.Name, at(n.Source))
	})
}

// among selects every statement of the pools.
func among(pools []Network) func(Network) bool {
	ranges := make(map[cidr.Range]bool, len(pools))
	for _, n := range pools {
		ranges[n.Range] = true
	}
	return func(n Network) bool { return n.Role == RolePod && n.isCNIPool() && ranges[n.Range] }
}

func setDraining(text string, pools []Network, draining bool) edit {
	match := among(pools)
	return edit{text: text, apply: func(c *Cluster) (changed bool) {
		c.Networks = slices.Clone(c.Networks)
		for i, n := range c.Networks {
			if match(n) && n.Draining != draining {
				c.Networks[i].Draining, changed = draining, true
			}
		}
		return changed
	}}
}

// editList puts the target in the CNI's list of ranges, and moves the nodes.
func (m *migrator) editList(kept, old []Network) {
	all := slices.Concat(kept, old)
	pool := all[max(slices.IndexFunc(all, func(n Network) bool { return n.Name == "default" }), 0)]
	m.checkList(pool, old)
	lists := append(filter(kept, func(n Network) bool { return !pool.OnDemand || n.Name == pool.Name }), m.missingPools(kept)...)
	if pool.OnDemand {
		m.setLists(pool, lists)
		m.moveCNINodes(len(old) > 0)
		return
	}
	// The first range with room serves, and one that is in use must stay in the list.
	m.setLists(pool, append(slices.Clip(lists), old...))
	m.moveCNINodes(len(old) > 0)
	if len(old) > 0 {
		m.warn(m.cniTitle()+"'s guide covers only adding a range to the list; moving off one follows from its source",
			"try the steps on a test cluster first", sourcesOf(old)...)
		m.setLists(pool, lists)
	}
}

func (m *migrator) checkList(pool Network, old []Network) {
	for _, n := range old {
		f := n.Range.Family()
		switch asked := m.askedBits(f); {
		case asked != 0 && asked != n.Bits:
			m.refuse("%s cannot change the size of its blocks from /%d on a running cluster", m.cniTitle(), n.Bits)
		case m.overlapsTarget(n):
			m.refuse("%s refuses a range that overlaps %s, which nodes use", m.cniTitle(), describe(n))
		case pool.OnDemand && n.Name != pool.Name:
			m.refuse("%s is outside the target, and pods that ask for that pool by name would get no address", describe(n))
		}
	}
}

// setLists adds the step that gives pool those ranges.
func (m *migrator) setLists(pool Network, ranges []Network) {
	keys, sizes, how := m.cni.List, m.cni.BlockSize, []string{m.applyCNI()}
	if pool.OnDemand {
		keys, sizes = m.cni.OnDemandList, m.cni.OnDemandBlockSize
		how = []string{strings.ReplaceAll(m.cni.ApplyOnDemand, "NAME", phrase.Printable(cmp.Or(pool.Name, "NAME")))}
	}
	var edits, enable []edit
	for _, t := range m.target {
		f := t.Range.Family()
		t.Name = pool.Name
		edits = append(edits, m.setRanges(keys.Of(f), true, statedIn(f, pool), t, rangesOf(ofFamily(ranges, f))))
		isNew := !slices.ContainsFunc(m.state.Networks, statedIn(f, pool))
		if isNew {
			edits = append(edits, manual("set %s to %d", sizes.Of(f), t.Bits))
		}
		if isNew || pool.OnDemand && slices.Contains(m.addedFamilies(), f) {
			enable = append(enable, manual("%s", m.familySwitch(f, true)))
		}
	}
	if !pool.OnDemand { // all are values of one chart
		edits, enable = append(edits, enable...), nil
	}
	m.add(restarting(m.cniProgram(), edits...), how...)
	m.add(enable, m.applyCNI()).unverifiable = true
}

// moveCNINodes adds the step in which nodes give up their blocks outside the target.
func (m *migrator) moveCNINodes(leavesRange bool) {
	known := slices.ContainsFunc(m.Nodes, func(n Node) bool { return len(n.CNIBlocks) > 0 })
	moves := func(n *Node) bool {
		// One with no block is between the deletion of its CiliumNode and the restart of its agent.
		return !known && leavesRange || known && len(n.CNIBlocks) == 0 && n.os() == proxymode.Linux ||
			slices.ContainsFunc(n.CNIBlocks, func(p netip.Prefix) bool { return !m.inTarget(cidr.RangeOfPrefix(p)) })
	}
	moving := m.nodesWhere(moves)
	m.result.Recreate, m.result.Stay = namesOf(moving), namesOf(m.nodesWhere(func(n *Node) bool { return !moves(n) }))
	text := fmt.Sprintf("move %s to new blocks, one at a time: %s", phrase.Count(len(moving), "node"), phrase.List(namesOf(moving), strconv.Quote))
	switch {
	case !known && (leavesRange || m.origin == nil):
		text = fmt.Sprintf("move each node that has a block outside %s, one at a time. The input does not show the blocks: "+
			"add the output of `kubectl get ciliumnodes -o yaml` to see which are left", phrase.Commas(rangesOf(m.target)))
	case len(moving) == 0:
		return
	}
	blocks := m.cniBlocksFor(moving)
	m.add([]edit{changeNodes(text, moving, func(n *Node) { n.CNIBlocks = blocks[n.Name] })}, m.cni.MoveNode)
}

// cniBlocksFor returns blocks of the target for the nodes, apart from all that are in use.
func (m *migrator) cniBlocksFor(nodes nodeGroup) map[string][]netip.Prefix {
	config := ipam.Config{Pools: m.result.Config.Pools[:1]}
	for i := range m.Nodes {
		for _, p := range m.Nodes[i].CNIBlocks {
			config.Reserved = append(config.Reserved, cidr.RangeOfPrefix(p))
		}
	}
	config.Reserved = cidr.Merge(config.Reserved...)
	a, err := ipam.New(config)
	blocks := make(map[string][]netip.Prefix, len(nodes))
	for i := 0; err == nil && i < len(nodes); i++ {
		var got ipam.Allocation
		got, err = a.Allocate(ipam.Request{Owner: nodes[i].Name})
		blocks[nodes[i].Name] = got.CIDRs.Prefixes()
	}
	if err != nil {
		m.reportShortage(err)
	}
	return blocks
}
