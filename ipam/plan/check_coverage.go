package plan

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
)

// checkCoverage checks that a CNI which uses podCIDRs finds them on each node and,
// if it has a network as Flannel does, that the network covers them.
func (k *checker) checkCoverage() {
	networks := k.podsUsedAs(component.CoversNodes)
	k.checkPodCIDRsAssigned(networks)
	for _, network := range firstOfEachFamily(networks) {
		f := network.Range.Family()
		covered := newAddressSet(rangesOf(ofFamily(networks, f)))
		stranded := k.nodesWhere(func(n *Node) bool {
			block, ok := n.PodCIDRs.Get(f)
			return ok && !covered.covers(cidr.RangeOfPrefix(block))
		})
		pods := sorted(filter(ofFamily(k.pods, f), Network.isActive))
		k.reportUncovered(network, stranded, filter(pods, func(n Network) bool { return !covered.covers(n.Range) }))
		k.checkFamilyAssigned(network, len(familiesOf(networks)) == 1)
	}
}

// assignsNoPodCIDRs reports whether there is no allocator, and no node that shows otherwise.
func (r *resolved) assignsNoPodCIDRs() bool {
	return r.Allocator == CNI && !slices.ContainsFunc(r.Nodes, func(n Node) bool { return !n.isWaiting() })
}

func (c Cluster) controllerManagerIPAMIsOn() bool {
	return c.ControllerManagerIPAM != nil && *c.ControllerManagerIPAM
}

func (c Cluster) hasAllocatorWorkload() bool {
	return slices.ContainsFunc(c.Bootstrap, func(w Workload) bool { return w.AssignsPodCIDRs })
}

// nodeIPAMIsDown reports whether the cluster has nodeipam's pools, but no replica
// that serves them. Pools alone do not show that, unless the control plane is there too.
func (r *resolved) nodeIPAMIsDown() bool {
	running, shown := r.Running[NodeIPAM]
	return len(r.pods) > 0 && r.pods[0].Component == NodeIPAM && !running && (shown || r.ControllerManagerIPAM != nil && !r.hasAllocatorWorkload())
}

// checkPodCIDRsAssigned reports a CNI that needs podCIDRs where nothing assigns
// them. Only a Node without any proves it: the allocator may be missing from c.
func (k *checker) checkPodCIDRsAssigned(networks []Network) {
	isDown := k.nodeIPAMIsDown() && !k.controllerManagerIPAMIsOn()
	if k.CNI.IPAM != IPAMPodCIDRs || k.Allocator != CNI && !isDown {
		return
	}
	waiting := k.nodesWhere((*Node).isWaiting)
	if len(waiting) == 0 && (len(k.Nodes) > 0 || isDown) {
		return
	}
	f := Finding{Code: CodePodRangeMismatch, Severity: errorIf(len(waiting) > 0), Sources: []Source{k.source("cni")}}
	subject, podRange := "the CNI "+phrase.Printable(string(k.CNI.Name)), "a pod range"
	if networks = firstOfEachFamily(networks); len(networks) > 0 {
		f.Range, f.Sources = networks[0].Range, sourcesOf(networks)
		subject, podRange = describe(networks[0]), "the pod range "+phrase.Commas(rangesOf(networks))
	}
	f.Message = subject + " needs podCIDRs, but nothing here assigns them: no pod starts on a node that has none"
	if len(waiting) > 0 {
		f.Message += ", as on " + waiting.names()
	}
	stated := inEffect(k.withRole(RolePod))
	if len(stated) > 0 { // The CNI's network may be wider.
		podRange = "the pod range " + phrase.Commas(rangesOf(stated))
	}
	f.Fix = "give kube-controller-manager --allocate-node-cidrs and " + podRange + ", as kubeadm's podSubnet does, and leave node IPAM on in --controllers"
	switch {
	case isDown:
		f.Fix = "start nodeipam, which has pools here but no ready pod, on a node with the control-plane label; if it does run, add its pods to the input"
	case len(stated) > 0:
		f.Fix = "if a migration has turned node IPAM off, go on with its steps, which start an allocator; otherwise " + f.Fix
	}
	k.report(f)
}

// checkFamilyAssigned reports nodes that have or will get no block in the family
// of the CNI's network. only says that the CNI has no other.
func (k *checker) checkFamilyAssigned(network Network, only bool) {
	cni, family := network.row(), network.Range.Family()
	lacking := k.nodesLacking(family)
	f := Finding{Code: CodePodRangeMismatch, Severity: SeverityError, Range: network.Range, Sources: append([]Source{network.Source}, lacking.sources()...)}
	var cause string
	switch pods := filter(k.pods, Network.isActive); {
	case len(pods) > 0 && len(ofFamily(pods, family)) == 0:
		cause, f.Sources = "in "+phrase.List(pods, describe), append(f.Sources, sourcesOf(pods)...)
		f.Fix = fmt.Sprintf("turn %s off in %s, or make the cluster dual-stack%s", family, cni.Title, k.byMigration(network.Range))
	case len(lacking) > 0:
		cause = "on " + lacking.withBlocks()
		f.Fix = fmt.Sprintf("turn %s off in %s until each such node is drained, deleted and registered again", family, cni.Title)
	default:
		return
	}
	if only {
		f.Fix = fmt.Sprintf("give %s an %s network that covers the pod range, and turn %s off", cni.Title, otherFamily(family), family)
	}
	f.Message = fmt.Sprintf("%s needs an %s block on each node, but there is none %s: %s exits, and no pod starts", describe(network), family, cause, cni.Title)
	k.report(f)
}

func (k *checker) reportUncovered(network Network, stranded nodeGroup, uncovered []Network) {
	cni := network.row()
	f := Finding{Code: CodePodRangeMismatch, Severity: SeverityError, Range: network.Range}
	switch {
	case len(stranded) > 0:
		f.Message = fmt.Sprintf("%s does not cover the podCIDRs of %s: %s exits there, and no pod starts", describe(network), stranded.withBlocks(), cni.Title)
	case len(uncovered) > 0:
		// If they overlap, it works until a node gets a block from the rest.
		f.Severity = errorIf(slices.ContainsFunc(uncovered, func(n Network) bool { return !n.Range.Overlaps(network.Range) }))
		f.Message = fmt.Sprintf("%s does not cover %s: %s exits on each node whose block is outside, and no pod starts there",
			describe(network), phrase.List(uncovered, describe), cni.Title)
	default:
		return
	}
	f.Sources = slices.Concat([]Source{network.Source}, stranded.sources(), sourcesOf(uncovered))
	f.Fix = k.coverageFix(network)
	k.report(f)
}

// widestPrivate is the length of 10.0.0.0/8 and fd00::/8. A wider network includes
// public addresses, to which the CNI would stop masquerading.
const widestPrivate = 8

func (k *checker) coverageFix(network Network) string {
	cni, family := network.row(), network.Range.Family()
	setting := fmt.Sprintf("set %s's %s to", cni.Title, cni.PodKeys.Of(family))
	pods := rangesOf(k.pods)
	// The CNI masquerades nothing to its network, so a host in the rest of that could not answer pods.
	hostless := newAddressSet(slices.Concat(pods, k.heldBlocks(), rangesOf(k.liveServices()), []cidr.Range{network.Range}))
	advice := func(cover cidr.Range) string {
		if hostless.covers(cover) {
			return fmt.Sprintf("%s %s", setting, cover)
		}
		return fmt.Sprintf("%s %s, if pods need no host in that", setting, cover)
	}
	if cover := supernet(family, pods, k.heldBlocks()); cover.IsValid() && prefixBits(cover) >= widestPrivate {
		return advice(cover)
	}
	if cover := supernet(family, pods); cover.IsValid() && prefixBits(cover) >= widestPrivate {
		return "no private network covers both the pod range and the nodes' blocks: " + advice(cover) + ", and re-create each node whose block is outside it"
	}
	return fmt.Sprintf("no private network covers all the blocks: move the pod range and every node into one, and %s that", setting)
}

// checkCloudRoutes reports pod ranges outside that of the cloud's route controller. See
// isResponsibleForRoute in kubernetes/cloud-provider controllers/route/route_controller.go.
func (k *checker) checkCloudRoutes() {
	for _, routes := range k.CloudRoutes.Ranges() {
		pods := filter(ofFamily(k.pods, routes.Family()), Network.isActive)
		outside := sorted(filter(pods, func(n Network) bool { return !routes.Covers(n.Range) }))
		if len(outside) == 0 {
			continue
		}
		k.report(Finding{
			Code: CodePodRangeMismatch, Severity: SeverityWarning, Range: routes, Sources: append([]Source{k.source("cloudRoutes")}, sourcesOf(outside)...),
			Message: fmt.Sprintf("the cloud controller's --cluster-cidr %s does not cover %s: it never removes a stale route outside its range, "+
				"so a block that is used again can be routed to a node that is gone", routes, phrase.List(outside, describe)),
			Fix: fmt.Sprintf("set its %s --cluster-cidr to %s", routes.Family(), supernet(routes.Family(), rangesOf(pods))),
		})
	}
}
