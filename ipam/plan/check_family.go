package plan

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
)

func (k *checker) checkFamilies() {
	k.checkNodeIPFamilies()
	if len(k.services) == 0 {
		return
	}
	k.checkAdvertiseFamily()
	pools := filter(k.cniPools, Network.isActive)
	pods := filter(k.pods, Network.isActive)
	switch {
	case len(pods) > 0:
		// Separate objects have no order, and so no primary family.
		ordered := pods[0].Component != ClusterCIDR
		if !k.compareFamilies(pick(ordered, pods, sorted(pods)), ordered) && len(pools) > 0 {
			k.compareFamilies(pools, false)
		}
	case len(k.livePods()) > 0:
		k.compareFamilies(k.livePods(), false)
	}
}

func (k *checker) checkAdvertiseFamily() {
	first := k.services[0]
	want := first.Range.Family()
	wrong := filter(k.networks, func(n Network) bool { return n.Advertised && n.Range.Family() != want })
	if len(wrong) == 0 {
		return
	}
	got := wrong[0].Range.Family()
	k.reportNetwork(CodeFamilyMismatch, wrong[0],
		fmt.Sprintf("is %s, but the primary family is %s, that of the first %s: kube-apiserver will not start", got, want, describe(first)),
		fmt.Sprintf("advertise an %s address, or put an %s service range first", want, got), first.Source)
}

// compareFamilies reports how the families of pods differ from those of the
// service ranges, and returns whether they do.
func (k *checker) compareFamilies(pods []Network, ordered bool) bool {
	podFamilies, serviceFamilies := familiesOf(pods), familiesOf(k.services)
	strict := pods[0].Component.isK3s() && k.services[0].Component.isK3s()
	var outcome, fix string
	switch {
	case len(podFamilies) == 1 && len(serviceFamilies) == 1 && podFamilies[0] != serviceFamilies[0]:
		strict, outcome = true, "they share no family, so no Service can reach a pod"
		fix = k.addFamily(RoleService, podFamilies[0], "use") + ", or " + k.addFamily(RolePod, serviceFamilies[0], "use")
	case len(podFamilies) > len(serviceFamilies):
		strict = strict || pods[0].Component == TalosNetwork
		lacking := otherFamily(serviceFamilies[0])
		outcome = pick(strict, "", fmt.Sprintf("no Service can have an %s address", lacking))
		fix = k.addFamily(RoleService, lacking, "add")
	case len(podFamilies) < len(serviceFamilies):
		strict = strict || pods[0].Component == TalosNetwork
		lacking := otherFamily(podFamilies[0])
		outcome = pick(strict, "", fmt.Sprintf("%s Services will have no endpoints", lacking))
		fix = k.addFamily(RolePod, lacking, "add")
	case ordered && podFamilies[0] != serviceFamilies[0]:
		outcome = pick(strict, "", "pods and Services will differ in their primary family")
		fix = fmt.Sprintf("put the %s range first in both", serviceFamilies[0])
	default:
		return false
	}
	if outcome == "" {
		outcome = string(validator(pods[0])) + " refuses that"
	}
	pods, services := firstOfEachFamily(pods), firstOfEachFamily(k.services)
	k.report(Finding{
		Code: CodeFamilyMismatch, Severity: errorIf(strict), Range: pods[0].Range, Fix: fix,
		Message: fmt.Sprintf("the families of %s differ from those of %s: %s", list(pods, describe), list(services, describe), outcome),
		Sources: append(sourcesOf(pods), sourcesOf(services)...),
	})
	return true
}

// checkNodeIPFamilies applies the rule of k3s and RKE2 that node-ip, if it is set,
// has an address for each family of the pod range.
func (k *checker) checkNodeIPFamilies() {
	addresses := filter(k.networks, func(n Network) bool {
		return n.Role == RoleNode && n.Component.isK3s() && strings.HasSuffix(strings.TrimRight(n.Source.Field, "[]0123456789+"), "node-ip")
	})
	if len(addresses) == 0 {
		return
	}
	for _, pods := range firstOfEachFamily(k.pods) {
		if f := pods.Range.Family(); pods.Component.isK3s() && !slices.Contains(familiesOf(addresses), f) {
			k.reportNetwork(CodeFamilyMismatch, addresses[0],
				fmt.Sprintf("has no %s address beside it, as %s requires: %s will not start", f, describe(pods), pods.Component),
				fmt.Sprintf("add the node's %s address to node-ip", f), pods.Source)
		}
	}
}

// addFamily words the advice to use or add a range of family f.
func (k *checker) addFamily(role Role, f cidr.Family, verb string) string {
	return fmt.Sprintf("%s an %s %s range%s", verb, f, role, k.space.suchAsSized(role, f, usualBits(role, f)))
}

// usualBits returns the length that installers give a pod or service range.
func usualBits(role Role, f cidr.Family) int {
	return byFamily(f, 16, pick(role == RolePod, 56, 112))
}

func otherFamily(f cidr.Family) cidr.Family { return byFamily(f, cidr.IPv6, cidr.IPv4) }

func firstOfEachFamily(networks []Network) []Network {
	return distinct(networks, func(n Network) cidr.Family { return n.Range.Family() })
}

// outermost returns the networks that lie inside no other, sorted.
func outermost(networks []Network) []Network {
	var outer []Network
	for _, n := range sorted(networks) {
		if len(outer) == 0 || !outer[len(outer)-1].Range.Covers(n.Range) {
			outer = append(outer, n)
		}
	}
	return outer
}

// checkRangeLists reports what cannot be written in the control plane's flags.
func (k *checker) checkRangeLists() {
	if k.Allocator == ControllerManager {
		k.checkRangeList(k.pods, KubeControllerManager, "use a tolerant allocator for the others")
	}
	// With no component named, several service ranges may be as many ServiceCIDRs.
	if len(k.services) > 0 && k.services[0].Component != "" {
		k.checkRangeList(k.services, KubeAPIServer, "make a ServiceCIDR of each of the others")
	}
}

func (k *checker) checkRangeList(networks []Network, taker Component, remedy string) {
	if slices.ContainsFunc(networks, func(n Network) bool { return k.refused[n.Source] }) {
		return
	}
	outer := outermost(networks)
	for _, n := range outer {
		if _, ok := n.Range.Prefix(); !ok {
			k.reportNetwork(CodeRefusedValue, n, fmt.Sprintf("is not a CIDR, so %s will not start", taker),
				"use a CIDR"+k.space.suchAs(n))
		}
	}
	for _, f := range bothFamilies {
		if same := ofFamily(outer, f); len(same) > 1 {
			k.report(Finding{
				Code: CodeRefusedValue, Severity: SeverityError, Range: same[1].Range, Sources: sourcesOf(same),
				Message: fmt.Sprintf("%s takes one range of each family, and will not start with %s", taker, list(same, describe)),
				Fix:     fmt.Sprintf("keep one %s range, and %s", f, remedy),
			})
		}
	}
}
