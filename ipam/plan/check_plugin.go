package plan

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
)

// checkCNIFamilies compares the families that the CNI has turned on with the pod range's.
func (k *checker) checkCNIFamilies() {
	cni := toolOf(k.CNI.Name)
	for _, f := range bothFamilies {
		if cni.WaitsForPodCIDRs && k.CNI.IPAM == IPAMPodCIDRs && byFamily(f, k.CNI.IPv4, k.CNI.IPv6) == On {
			k.checkAwaitedFamily(cni, f)
		}
	}
	isOff := k.CNI.IPv6 == Off
	if networks := k.podsUsedAs(component.CoversNodes); len(networks) > 0 && k.CNI.IPv6 != "" { // A network and its switch go together.
		isOff = !hasFamily(networks, cidr.IPv6)
	}
	if isOff && len(familiesOf(k.flagPods)) == 2 {
		k.report(Finding{
			Code: CodeFamilyMismatch, Severity: SeverityWarning, Sources: []Source{k.source("cni.ipv6"), k.flagPods[0].Source},
			Message: fmt.Sprintf("the pod range %s is dual-stack, but IPv6 is off in %s: pods get no IPv6 address",
				phrase.Commas(rangesOf(k.flagPods)), component.Of(k.CNI.Name).Title),
			Fix: "to keep IPv6, " + cni.EnableIPv6 + "; if it is being dropped, take it out of the pod range instead",
		})
	}
}

// checkAwaitedFamily reports a CNI that waits for a podCIDR which never comes. It only
// warns, since an annotation on each node can stand in for the podCIDR.
func (k *checker) checkAwaitedFamily(cni *component.Row, f cidr.Family) {
	waits := fmt.Sprintf("%s is on in %s, which waits for an %[1]s podCIDR on each node, but ", f, cni.Title)
	at := k.source(byFamily(f, "cni.ipv4", "cni.ipv6"))
	if !k.mayHaveFamily(f) && !hasFamily(filter(k.pods, Network.isActive), f) {
		k.report(Finding{
			Code: CodeFamilyMismatch, Severity: SeverityWarning, Sources: []Source{at, k.flagPods[0].Source},
			Message: waits + "the pod range " + phrase.Commas(rangesOf(k.flagPods)) + " has none",
			Fix:     fmt.Sprintf("turn %s off in the CNI, or add an %[1]s pod range", f),
		})
	} else if lacking := k.nodesLacking(f); len(lacking) > 0 {
		k.report(Finding{
			Code: CodeNodeMissingFamily, Severity: SeverityWarning, Sources: append([]Source{at}, lacking.sources()...),
			Message: waits + "there is none on " + lacking.names() + ": no new pod starts there",
			Fix:     fmt.Sprintf("turn %s off in the CNI until each such node is drained, deleted and registered again", f),
		})
	}
}

// checkOperatorPools reports what keeps a CNI's operator from creating its first pools.
func (k *checker) checkOperatorPools() {
	i := slices.IndexFunc(k.networks, func(n Network) bool { return n.row().BoundsPools })
	if !k.CNI.Installing || i < 0 {
		return
	}
	installer, operator := k.networks[i].row().Validates.By, component.Of(k.CNI.Name).Title+"'s operator"
	if k.operatorLacksRange() {
		k.report(Finding{
			Code: CodePodRangeMismatch, Severity: SeverityError, Sources: []Source{k.networks[i].Source, k.source("cni")},
			Message: fmt.Sprintf("%s has no podSubnet, so %s creates no pool, and no pod starts", installer, operator),
			Fix:     "set networking.podSubnet to a range that covers the pools",
		})
		return
	}
	bounds := k.poolBounds()
	within := phrase.Commas(rangesOf(bounds))
	for _, pool := range k.networks {
		if pool.Component != k.CNI.Name || pool.Role == RoleService || slices.ContainsFunc(bounds, func(n Network) bool { return n.Range.Covers(pool.Range) }) {
			continue
		}
		f := Finding{
			Code: CodePodRangeMismatch, Severity: SeverityError, Range: pool.Range, Sources: []Source{pool.Source, bounds[0].Source},
			Message: fmt.Sprintf("%s is outside %s's pod range %s, so %s creates no pool in a new cluster", describe(pool), installer, within, operator),
			Fix:     "use a pool within " + within,
		}
		if pool.Role != RolePod { // It is outside by design, and fine in a cluster that already runs.
			f.Severity, f.Fix = SeverityWarning, "add this pool only after the pod pools exist"
		}
		k.report(f)
	}
}
