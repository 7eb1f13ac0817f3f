package manifest

import (
	"maps"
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
	r.claims[s] = append(r.claims[s], claim{at: n, rank: rank, text: rangesText(networks), networks: networks, tool: toolOf(syntax.component)})
	return networks
}

// claimDefault records the ranges that apply for want of a value at n.
func (r *reader) claimDefault(s setting, n tree.Node, syntax syntax, ranges ...string) {
	networks := defaults(n, syntax, ranges...)
	text := rangesText(networks)
	r.claims[s] = append(r.claims[s], claim{at: n.WithText(text), text: text, networks: networks, tool: toolOf(syntax.component)})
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
		c, agreed := r.settleTools(s)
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
		r.add(agreed...)
	}
	if holds.made() || noDefault {
		return holds
	}
	r.add(fallback.networks...)
	return fallback
}

// settleTools settles each tool's claims apart, since a patch overrides only its
// own tool's config, and then sets the tools against each other. It also returns
// the ranges of each tool that agrees, since each brings its own rules.
func (r *reader) settleTools(s setting) (winner claim, agreed []plan.Network) {
	byTool := map[plan.Component][]claim{}
	for _, c := range r.claims[s] {
		byTool[c.tool] = append(byTool[c.tool], c)
	}
	var winners []claim
	for _, tool := range slices.Sorted(maps.Keys(byTool)) {
		c := r.settleAmong(byTool[tool], s, plan.SeverityError)
		c.rank = min(c.rank, stated)
		winners = append(winners, c)
	}
	slices.SortStableFunc(winners, func(a, b claim) int { return strings.Compare(a.at.File, b.at.File) })
	winner = r.settleAmong(winners, s, plan.SeverityError)
	for _, c := range winners {
		if c.rank == stated && c.text == winner.text {
			agreed = append(agreed, c.networks...)
		}
	}
	return winner, agreed
}

// toolOf returns one name for components whose files go together.
func toolOf(c plan.Component) plan.Component {
	switch c {
	case plan.TalosNetwork:
		return plan.Talos
	case plan.RKE2:
		return plan.K3s
	}
	return c
}

func hasFamily(networks []plan.Network, f cidr.Family) bool {
	return slices.ContainsFunc(networks, func(n plan.Network) bool { return n.Range.Family() == f })
}

func isDualStack(networks []plan.Network) bool {
	return hasFamily(networks, cidr.IPv4) && hasFamily(networks, cidr.IPv6)
}
