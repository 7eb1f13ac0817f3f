package manifest

import (
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// The places in which the cluster's own ranges are given.
const (
	installerPods     setting = "the pod range"
	installerServices setting = "the service range"
	managerPods       setting = "kube-controller-manager's --cluster-cidr"
	managerServices   setting = "kube-controller-manager's --service-cluster-ip-range"
	apiServerServices setting = "kube-apiserver's --service-cluster-ip-range"
	primaryServices   setting = `the ServiceCIDR "kubernetes"`
	flannelPods       setting = "Flannel's network"
)

// Kubernetes' customary ranges, which several installers share.
const (
	customaryPods     = "10.244.0.0/16"
	customaryServices = "10.96.0.0/12"
)

// claimRanges records the ranges at n, unless there are none, and returns them.
func (r *reader) claimRanges(s setting, n tree.Node, rank rank, syntax syntax) []plan.Network {
	if isEmpty(n) {
		return nil
	}
	networks := r.ranges(n, syntax)
	r.claims[s] = append(r.claims[s], claim{at: n, rank: rank, text: rangesText(networks), networks: networks})
	return networks
}

// claimDefault records the ranges that apply for want of a value at n.
func (r *reader) claimDefault(s setting, n tree.Node, syntax syntax, ranges ...string) {
	networks := defaults(n, syntax, ranges...)
	text := rangesText(networks)
	r.claims[s] = append(r.claims[s], claim{at: n.WithText(text), text: text, networks: networks})
}

func defaults(n tree.Node, s syntax, ranges ...string) []plan.Network {
	var networks []plan.Network
	for _, text := range ranges {
		network := s.network(n, cidr.MustParseRange(text))
		network.Default = true
		networks = append(networks, network)
	}
	return networks
}

func rangesText(networks []plan.Network) string {
	texts := make([]string, len(networks))
	for i, n := range networks {
		texts[i] = n.Range.String()
	}
	return strings.Join(texts, ",")
}

// finishRanges adds the pod and service ranges, and returns the claim on the
// pod range that kube-controller-manager gets.
func (r *reader) finishRanges() claim {
	hasPools := r.has(func(n plan.Network) bool { return n.Component == plan.ClusterCIDR || n.Component == plan.NodeIPAM })
	pods := r.settleRanges(installerPods, hasPools, installerPods, managerPods)
	r.settleRanges(installerServices, false, installerServices, managerServices, primaryServices, apiServerServices)
	r.add(r.settle(flannelPods, plan.SeverityError).networks...)
	return pods
}

// settleRanges adds the ranges of one role, from settings of which each
// overrides those before it. Only the first default counts, and only if no file
// states the ranges. It returns the claim that holds in the end.
func (r *reader) settleRanges(subject setting, noDefault bool, settings ...setting) claim {
	var holds, fallback claim
	for _, s := range settings {
		c := r.settle(s, plan.SeverityError)
		if c.rank == byDefault {
			if !fallback.made() {
				fallback = c
			}
			continue
		}
		if differ(c, holds) {
			r.override(string(subject), c, holds)
		}
		holds = c
		r.addAgreeing(s, c)
	}
	if holds.made() || noDefault {
		return holds
	}
	r.add(fallback.networks...)
	return fallback
}

// addAgreeing adds the winner's ranges once for each component that states
// them, since each brings its own rules.
func (r *reader) addAgreeing(s setting, winner claim) {
	var done []plan.Component
	for _, c := range slices.Concat([]claim{winner}, r.claims[s]) {
		if c.rank == byDefault || c.text == "" || c.text != winner.text {
			continue
		}
		if component := c.networks[0].Component; !slices.Contains(done, component) {
			done = append(done, component)
			r.add(c.networks...)
		}
	}
}

func hasFamily(networks []plan.Network, f cidr.Family) bool {
	return slices.ContainsFunc(networks, func(n plan.Network) bool { return n.Range.Family() == f })
}

func isDualStack(networks []plan.Network) bool {
	return hasFamily(networks, cidr.IPv4) && hasFamily(networks, cidr.IPv6)
}
