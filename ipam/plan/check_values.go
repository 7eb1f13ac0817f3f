package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
)

// checkValues reports what the other checks have to skip.
func (k *checker) checkValues() {
	invalid := func(message, fix string, at Source) {
		k.report(Finding{Code: CodeInvalidValue, Severity: SeverityError, Message: message, Fix: fix, Sources: []Source{at}})
	}
	for _, n := range sorted(filter(k.Networks, func(n Network) bool { return !n.isValid() })) {
		subject := "a network"
		if n.Name != "" {
			subject = "network " + strconv.Quote(n.Name)
		}
		if n.Range.IsValid() {
			invalid(fmt.Sprintf("%s, %s, has the unknown role %q, and was not checked", subject, n.Range, n.Role),
				"use pod, service, node, loadbalancer, vip or reserved", n.Source)
		} else {
			invalid(fmt.Sprintf("%s with role %q has no range, and was not checked", subject, n.Role),
				"give it a range, or remove it", n.Source)
		}
	}
	if !slices.Contains([]Allocator{ControllerManager, Tolerant, Cloud, CNI}, k.Allocator) {
		invalid(fmt.Sprintf("the allocator %q is unknown, so its rules are not applied", k.Allocator),
			`use "tolerant", "cloud" or "cni", or leave it empty for kube-controller-manager`, k.source("allocator"))
	}
	checkCount := func(path string, n int) {
		if n < 0 {
			invalid(fmt.Sprintf("%s is %d, and was ignored", path, n), "give a count, or 0 if it is not known", k.source(path))
		}
	}
	checkCount("expectedNodes", k.ExpectedNodes)
	checkCount("podsPerNode", k.PodsPerNode)
}

func (k *checker) checkSpelling() {
	const risk = "some tools refuse that spelling, or read it differently"
	for _, n := range k.networks {
		if start := writtenStart(n); n.Role == RoleLoadBalancer && n.Range.Contains(start) && start != n.Range.From() {
			k.reportPoolStart(n, start)
		} else if n.Written != "" {
			k.report(Finding{
				Code: CodeNonCanonical, Severity: SeverityInfo, Range: n.Range, Sources: []Source{n.Source},
				Message: fmt.Sprintf("%s is written %q: %s", describe(n), n.Written, risk),
				Fix:     "write it as " + n.Range.String(),
			})
		}
	}
	odd := k.nodesWhere(func(n *Node) bool { return n.Written != "" && !n.PodCIDRs.IsZero() })
	if len(odd) > 0 {
		written := odd.text(func(n *Node) string { return fmt.Sprintf("%q (%q for %s)", n.Name, n.Written, n.PodCIDRs) })
		k.report(Finding{
			Code: CodeNonCanonical, Severity: SeverityInfo, Range: odd.firstBlock(), Sources: odd.sources(),
			Message: fmt.Sprintf("podCIDRs is not in canonical form on %s: %s", written, risk),
			Fix:     "podCIDRs cannot be changed; fix the tool that wrote it before more nodes join",
		})
	}
}

// writtenStart returns the address before the slash in n's spelling, or the zero Addr.
func writtenStart(n Network) netip.Addr {
	address, _, isPrefix := strings.Cut(n.Written, "/")
	if !isPrefix {
		return netip.Addr{}
	}
	r, _ := cidr.ParseRangeLenient(address)
	return r.From()
}

// reportPoolStart reports host bits in a pool, which read as its start. Every load balancer clears them.
func (k *checker) reportPoolStart(n Network, start netip.Addr) {
	fix := fmt.Sprintf("write it as %s if those are free", n.Range)
	if !n.row().OnePoolKind { // Such pools are CIDRs, as pod pools are.
		fix = strings.TrimSpace(fmt.Sprintf("%s; or write the range %s-%s %s", fix, start, n.Range.To(), n.row().PoolSpan))
	}
	k.report(Finding{
		Code: CodeNonCanonical, Severity: SeverityWarning, Range: n.Range, Sources: []Source{n.Source}, Fix: fix,
		Message: fmt.Sprintf("%s is written %q, but starts at %s: Services also get the addresses below %s", describe(n), n.Written, n.Range.From(), start),
	})
}

// checkOverrides reports a pod or service range that another component's overrides.
func (k *checker) checkOverrides() {
	for _, role := range []Role{RolePod, RoleService} {
		// A tolerant allocator's pools are meant to differ from the installer's range.
		stated := filter(k.withRole(role), func(n Network) bool { return !n.Default && (role == RoleService || !n.isObject()) })
		lead := inEffect(stated)
		for _, first := range distinct.By(sorted(stated), func(n Network) Component { return n.Component }) {
			own := inEffect(filter(stated, statedBy(role, first.Component)))
			if len(own) == 0 || slices.Equal(rangesOf(sortedInFamily(own)), rangesOf(sortedInFamily(lead))) {
				continue
			}
			own, lead := sortedInFamily(own), sortedInFamily(lead)
			k.report(Finding{
				Code: CodeContradiction, Severity: SeverityWarning, Range: own[0].Range, Sources: []Source{own[0].Source, lead[0].Source},
				Message: fmt.Sprintf("the %s range is %s%s, which overrides %s%s", role, phrase.Commas(rangesOf(lead)), origin(lead[0]), phrase.Commas(rangesOf(own)), origin(own[0])),
				Fix:     "make them agree, or remove the one that is not meant",
			})
		}
	}
}

// The kinds of address space that cannot be routed between nodes.
const (
	unspecified = "unspecified"
	loopback    = "loopback"
	linkLocal   = "link-local"
	multicast   = "multicast"
)

var specialSpaces = []struct {
	kind  string
	space cidr.Range
}{
	{unspecified, cidr.MustParseRange("0.0.0.0/8")},
	{loopback, cidr.MustParseRange("127.0.0.0/8")},
	{multicast, cidr.MustParseRange("224.0.0.0/4")},
	{linkLocal, cidr.MustParseRange("169.254.0.0/16")},
	{unspecified, cidr.MustParseRange("::/128")},
	{loopback, cidr.MustParseRange("::1/128")},
	{multicast, cidr.MustParseRange("ff00::/8")},
	{linkLocal, cidr.MustParseRange("fe80::/10")},
}

// specialSeverity says how bad it is for n to touch that kind of space, or "" if
// that is fine.
func specialSeverity(n Network, kind string) Severity {
	switch {
	case n.Role == RoleReserved, n.Role == RolePod && n.matchesTraffic():
		return "" // neither hands out addresses
	case kind == unspecified, kind == multicast, n.Role == RolePod, n.Advertised:
		return SeverityError
	case n.Role == RoleNode, n.Role == RoleVIP:
		return "" // an interface has such addresses, and an endpoint may be a proxy on each node
	}
	return errorIf(kind == loopback)
}

func (k *checker) checkSpecialRanges() {
	reported := make(map[areaKey]bool)
	for _, n := range k.networks {
		for _, s := range specialSpaces {
			severity, key := specialSeverity(n, s.kind), areaKey{role: n.Role, span: n.Range}
			if severity == "" || !n.Range.Overlaps(s.space) || reported[key] {
				continue
			}
			reported[key] = true
			fix := "use an address that other machines can reach"
			if n.Role != RoleNode && k.isShown(CodeSpecialRange, severity) {
				fix = k.moveFix(n, "use private or global addresses")
			}
			k.report(Finding{
				Code: CodeSpecialRange, Severity: severity, Range: n.Range, Sources: []Source{n.Source}, Fix: fix,
				Message: fmt.Sprintf("%s touches the %s space %s, which is not routed between machines", describe(n), s.kind, s.space),
			})
		}
	}
}
