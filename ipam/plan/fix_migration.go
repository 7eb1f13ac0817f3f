package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
)

// This file chooses the migrations that fixes name. Each is planned first, so that
// the command in a fix always fits.

// rangesToMoveTo returns ranges of that length for the pods in n, best first: the
// nearest free one and, if n need only get out of the way, smaller ones inside it.
func (k *checker) rangesToMoveTo(n Network, length int) []cidr.Range {
	ranges := []cidr.Range{k.space.near(n.Range, length)}
	if length < prefixBits(n.Range) {
		return ranges
	}
	taken := append(rangesOf(filter(k.valid, func(o Network) bool { return o.Role != RolePod })), k.nodeAddresses()...)
	var inside []cidr.Range
	for _, free := range wholeBlocks(cidr.Subtract([]cidr.Range{n.Range}, taken), n.Bits) {
		if free != n.Range && k.worksAt(n, k.copiesOf(n), free) {
			inside = append(inside, free)
		}
	}
	if len(inside) == 0 {
		return ranges
	}
	if i := slices.IndexFunc(inside, k.blocks.Overlaps); i >= 0 { // Those nodes can stay.
		ranges = append(ranges, inside[i])
	}
	return append(ranges, slices.MaxFunc(inside, func(a, b cidr.Range) int { return a.Size().Cmp(b.Size()) }))
}

// byMigration returns the words for moving the pods of one family to one of the ranges.
func (k *checker) byMigration(ranges ...cidr.Range) string {
	var targets []Target
	for _, r := range distinct.Values(filter(ranges, cidr.Range.IsValid)) {
		all := rangesOf(firstOfEachFamily(filter(k.livePods(), Network.isActive)))
		if i := slices.IndexFunc(all, func(t cidr.Range) bool { return t.Family() == r.Family() }); i >= 0 {
			all[i] = r
		} else {
			all = append(all, r)
		}
		if all[0].Family() != k.primaryFamily() {
			slices.Reverse(all)
		}
		if pods, ok := dualStackOf(all); ok {
			targets = append(targets, Target{Pods: pods})
		}
	}
	return k.firstThatFits(targets...)
}

func dualStackOf(ranges []cidr.Range) (cidr.DualStack, bool) {
	prefixes := make([]netip.Prefix, len(ranges))
	for i, r := range ranges {
		prefixes[i], _ = r.Prefix()
	}
	stack, err := cidr.NewDualStack(prefixes...)
	return stack, err == nil
}

// firstThatFits returns the words for a migration to one of the targets. It prefers
// one that borrows no addresses.
func (k *checker) firstThatFits(targets ...Target) string {
	if k.fitting == nil {
		return ""
	}
	var borrowing string
	for _, to := range targets {
		words, tried := k.fitting[to]
		if !tried {
			words = migrationWords(k.Cluster, to)
			k.fitting[to] = words
		}
		switch {
		case words != "" && !strings.Contains(words, "--unused"):
			return words
		case borrowing == "":
			borrowing = words
		}
	}
	if borrowing != "" {
		return borrowing
	}
	return ", for which no migration of this cluster is known as it stands"
}

// migrationWords returns the command that plans a migration to the target, or "" if none fits.
func migrationWords(c Cluster, to Target) string {
	m, err := planMigration(c, to)
	if err != nil {
		return ""
	}
	command := "cidrplan migrate --to " + to.Pods.String()
	if to.Pods.IsZero() {
		f := cidr.IPv4
		if to.IPv4Bits == 0 {
			f = cidr.IPv6
		}
		command = fmt.Sprintf("cidrplan migrate --%s-bits %d", strings.ToLower(f.String()), m.askedBits(f))
	}
	switch {
	case m.result.Fits:
		return ", as `" + command + "` plans"
	case m.needsUnused != nil:
		return fmt.Sprintf(", as `%s --unused %s` plans, if pods need no host in the latter", command, phrase.Commas(m.needsUnused))
	}
	return ""
}
