package plan

import (
	"maps"
	"slices"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// Unchecked returns what [Check] could not check in c, or nil: the ranges and the
// version first, and c.Gaps last. Report these beside Check's findings. [Verify] judges both.
//
// Only those gaps are reported. Other unset inputs, such as Nodes,
// ExpectedNodes, Proxy or a node's Kernel, skip their checks without a Gap.
func Unchecked(c Cluster) []Gap {
	r := resolve(c)
	var gaps []Gap
	mayUsePools := c.CNI.IPAM == IPAMPools || c.CNI.IPAM == "" && component.Of(c.CNI.Name).PodUse == component.OwnPool
	switch pods := filter(r.livePods(), Network.isActive); {
	case mayUsePools && !slices.ContainsFunc(pods, Network.isCNIPool):
		gaps = append(gaps, Gap{
			Check:   GapPodRange,
			Reason:  "pods get their addresses from the CNI's own pools, but none was found, so those were not checked",
			Fix:     "add the CNI's pool objects, or the config that lists its pools or sets another IPAM mode",
			Sources: knownSources(c.source("cni")),
		})
	case c.CNI.IPAM == IPAMExternal && slices.ContainsFunc(r.withRole(RoleNode), func(n Network) bool { return !isAddress(n.Range) }):
		// Pods are on the nodes' subnets, which were checked.
	case len(pods) == 0:
		gaps = append(gaps, Gap{
			Check:  GapPodRange,
			Reason: "no pod range was found, so pod overlaps, node blocks and capacity were not checked",
			Fix:    "add the config that sets it: the installer's, the CNI's, or kube-controller-manager's flags",
		})
	}
	if len(r.liveServices()) == 0 {
		gaps = append(gaps, Gap{
			Check:  GapServiceRange,
			Reason: "no service range was found, so Service overlaps and the DNS address were not checked",
			Fix:    "add the config that sets it: the installer's, a ServiceCIDR, or kube-apiserver's flags",
		})
	}
	if c.Version.IsZero() {
		gaps = append(gaps, Gap{
			Check: GapVersion, Minor: true,
			Reason: "the Kubernetes version is unknown, so rules that depend on it, such as kube-proxy's modes and version skew, were not checked",
			Fix:    "give the control plane's version",
		})
	}
	return slices.Concat(gaps, c.unknownGates(), r.Gaps)
}

// unknownGates returns a gap for the feature gates of kube-proxy that [proxymode.Check] cannot judge.
func (c Cluster) unknownGates() []Gap {
	var gates []string
	var places []Source
	for _, p := range c.proxies() {
		if p.config == nil {
			continue
		}
		if own := slices.DeleteFunc(slices.Sorted(maps.Keys(p.config.FeatureGates)), proxymode.KnowsGate); len(own) > 0 {
			gates, places = append(gates, own...), append(places, knownSources(c.source(p.path+".featureGates"))...)
		}
	}
	if len(gates) == 0 {
		return nil
	}
	return []Gap{{
		Check: GapFeatureGate, Minor: true,
		Reason: "kube-proxy exits on a feature gate that its release lacks, and only those of its modes are known here, not " +
			phrase.List(distinct.Values(gates), phrase.Quote),
		Fix:     "try the config on that release, with `kube-proxy --config FILE --write-config-to /dev/null`",
		Sources: places,
	}}
}
