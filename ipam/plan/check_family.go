package plan

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
)

func (k *checker) checkFamilies() {
	k.checkNodeIPFamilies()
	if len(k.services) == 0 {
		return
	}
	k.checkAdvertiseFamily()
	k.checkFirstAddressFamily()
	pools := filter(k.cniPools, Network.isActive)
	pods := filter(k.pods, Network.isActive)
	switch {
	case len(pods) > 0:
		ordered := !pods[0].row().Unordered
		if !ordered {
			pods = sorted(pods)
		}
		if !k.compareFamilies(pods, ordered) && len(pools) > 0 {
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

// checkFirstAddressFamily is checkAdvertiseFamily for an address that is only likely.
func (k *checker) checkFirstAddressFamily() {
	first := k.services[0]
	want := first.Range.Family()
	if got := otherFamily(want); slices.Contains(k.NodeFamilies, got) {
		k.report(Finding{
			Code: CodeFamilyMismatch, Severity: SeverityWarning, Sources: []Source{k.source("nodeFamilies." + strings.ToLower(got.String())), first.Source},
			Message: fmt.Sprintf("a node's first address is %s, but the first service range is %s: on a control-plane node kube-apiserver "+
				"will not start, unless the node gets an %[2]s address that the input does not show", got, want),
			Fix: fmt.Sprintf("put the %s range first in the pod and service ranges, or make the node's first address %s", got, want),
		})
	}
}

// compareFamilies reports how the families of pods differ from those of the
// service ranges, and returns whether they do.
func (k *checker) compareFamilies(pods []Network, ordered bool) bool {
	podFamilies, serviceFamilies := familiesOf(pods), familiesOf(k.services)
	rules := pods[0].row().Validates
	// An installer compares only the ranges that it is given itself.
	validated := pods[0].row().Tool == k.services[0].row().Tool
	var refused, broken bool
	var outcome, fix string
	switch {
	case len(podFamilies) == 1 && len(serviceFamilies) == 1 && podFamilies[0] != serviceFamilies[0]:
		broken, outcome = true, "they share no family, so no Service can reach a pod"
		fix = k.podFamilyFix("use", pods[0], serviceFamilies[0])
		if len(k.pods) == 0 || len(ofFamily(k.pods, podFamilies[0])) > 0 { // or else the allocator's range would differ
			fix = k.serviceFamilyFix("use", podFamilies[0]) + "; or " + fix
		}
	case len(podFamilies) > len(serviceFamilies):
		lacking := otherFamily(serviceFamilies[0])
		refused, outcome = rules.SameFamilies, fmt.Sprintf("no Service can have an %s address", lacking)
		fix = k.serviceFamilyFix("add", lacking) + inFront(ordered && lacking == podFamilies[0])
		if k.isStatedSingleStack(RolePod) {
			fix = fmt.Sprintf("if %s is being dropped, finish taking it out of the pods' settings; otherwise %s", lacking, fix)
		}
	case len(podFamilies) < len(serviceFamilies):
		lacking := otherFamily(podFamilies[0])
		refused, outcome = rules.SameFamilies || rules.PodsForServices, fmt.Sprintf("%s Services will have no endpoints", lacking)
		fix = k.podFamilyFix("add", pods[0], lacking) + inFront(ordered && lacking == serviceFamilies[0])
		if k.isStatedSingleStack(RoleService) {
			fix = fmt.Sprintf("if %s is being dropped, finish taking it out of kube-apiserver's flag and the ServiceCIDRs; otherwise add an %[1]s pod range", lacking)
		}
	case ordered && podFamilies[0] != serviceFamilies[0]:
		refused, outcome = rules.SamePrimary, "pods and Services will differ in their primary family"
		fix = fmt.Sprintf("put the %s range first in both", serviceFamilies[0])
	default:
		return false
	}
	if refused && validated {
		broken, outcome = true, rules.By+" refuses that"
	}
	pods, services := firstOfEachFamily(pods), firstOfEachFamily(k.services)
	k.report(Finding{
		Code: CodeFamilyMismatch, Severity: errorIf(broken), Range: pods[0].Range, Fix: fix,
		Message: fmt.Sprintf("the families of %s differ from those of %s: %s", phrase.List(pods, describe), phrase.List(services, describe), outcome),
		Sources: append(sourcesOf(pods), sourcesOf(services)...),
	})
	return true
}

// isStatedSingleStack reports whether the installer or a flag gives the role only one
// family. If the range in effect has two, a migration may be halfway through dropping one.
func (k *checker) isStatedSingleStack(role Role) bool {
	stated := filter(k.withRole(role), func(n Network) bool { return n.isSetting() && !n.Default })
	return slices.ContainsFunc(distinct.By(stated, func(n Network) Component { return n.Component }), func(n Network) bool {
		return len(familiesOf(filter(stated, statedBy(role, n.Component)))) == 1
	})
}

// checkNodeIPFamilies applies the rule of some installers that node-ip, if it is
// set, has an address in each family of the pod range. A node has one of each, so
// a family with fewer addresses than the other is missing on some node.
func (k *checker) checkNodeIPFamilies() {
	addresses := filter(k.networks, func(n Network) bool {
		return n.Role == RoleNode && !n.Advertised && n.row().Validates.NodeIPPerFamily
	})
	for _, pods := range firstOfEachFamily(k.pods) {
		f := pods.Range.Family()
		others := ofFamily(addresses, otherFamily(f))
		if lacking := len(others) - len(ofFamily(addresses, f)); lacking > 0 && pods.row().Validates.NodeIPPerFamily {
			k.report(Finding{
				Code: CodeFamilyMismatch, Severity: SeverityError, Range: others[0].Range, Sources: append(sourcesOf(others), pods.Source),
				Message: fmt.Sprintf("node-ip has no %s address on %s (see %s), as %s requires: %s will not start there",
					f, phrase.Count(lacking, "node"), phrase.List(others, describe), describe(pods), pods.row().Title),
				Fix: fmt.Sprintf("add each node's %s address to its node-ip", f),
			})
		}
	}
}

// inFront returns the words for a range that must be the primary one.
func inFront(primary bool) string {
	if primary {
		return ", and put it first"
	}
	return ""
}

// serviceFamilyFix returns the advice to use or add a service range of family f.
func (k *checker) serviceFamilyFix(verb string, f cidr.Family) string {
	return fmt.Sprintf("%s an %s service range%s", verb, f, k.space.suchAsSized(RoleService, f, usualBits(RoleService, f)))
}

// usualBits returns the length that installers give a pod or service range.
func usualBits(role Role, f cidr.Family) int {
	if role == RolePod {
		return byFamily(f, 16, 56)
	}
	return byFamily(f, 16, 112)
}

func otherFamily(f cidr.Family) cidr.Family { return byFamily(f, cidr.IPv6, cidr.IPv4) }

func firstOfEachFamily(networks []Network) []Network {
	return distinct.By(networks, func(n Network) cidr.Family { return n.Range.Family() })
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
	if k.Allocator == ControllerManager && !k.isAllocatorUnknown() {
		k.checkRangeList(k.pods, KubeControllerManager, "use a tolerant allocator for the others")
	}
	// With no component named, several service ranges may be as many ServiceCIDRs.
	if services := k.flagServices(); len(services) > 0 && services[0].Component != "" {
		k.checkRangeList(services, KubeAPIServer, "make a ServiceCIDR of each of the others")
	}
}

func (k *checker) checkRangeList(networks []Network, program Component, remedy string) {
	outer := outermost(networks)
	for _, n := range outer {
		if _, ok := n.Range.Prefix(); !ok {
			fix := "use a CIDR"
			if k.isShown(CodeRefusedValue, SeverityError) {
				fix = k.moveFix(n, fix)
			}
			k.reportNetwork(CodeRefusedValue, n, fmt.Sprintf("is not a CIDR, so %s will not start", program), fix)
		}
	}
	for _, f := range bothFamilies {
		if same := ofFamily(outer, f); len(same) > 1 {
			k.report(Finding{
				Code: CodeRefusedValue, Severity: SeverityError, Range: same[1].Range, Sources: sourcesOf(same),
				Message: fmt.Sprintf("%s takes one range of each family, and will not start with %s", program, phrase.List(same, describe)),
				Fix:     fmt.Sprintf("keep one %s range, and %s", f, remedy),
			})
		}
	}
}
