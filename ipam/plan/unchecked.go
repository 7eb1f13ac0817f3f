package plan

import (
	"maps"
	"slices"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// A Gap is an input that [Check] lacked, so that some checks were skipped.
type Gap struct {
	// Check names what was not checked. It is stable; the wording of the rest is not.
	//
	//	pod-range         no pod range is known
	//	service-range     no service range is known
	//	version           the Kubernetes version is not known
	//	unresolved-value  values are placeholders, or files are templates
	//	feature-gate      kube-proxy has feature gates that may not exist
	//	unrecognized      a file that was meant to be read holds nothing known
	//	kustomize         part of a kustomization could not be applied
	//	kustomize-base    a kustomization includes what is not among the files
	//	kustomize-remote  a kustomization includes a URL or a chart
	Check   string   `json:"check"`
	Reason  string   `json:"reason"`            // what is missing, and what was skipped
	Fix     string   `json:"fix"`               // what to supply
	Sources []Source `json:"sources,omitempty"` // the places involved, if any
}

// String returns g on one line, for a log: "reason [check]; fix: what to supply".
func (g Gap) String() string {
	return phrase.Printable(g.Reason + " [" + g.Check + "]; fix: " + g.Fix)
}

// Unchecked returns what [Check] could not check in c, in the order listed for
// [Gap], or nil. Report these beside Check's findings, and do not report success
// if a range is unknown.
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
			Check:   "pod-range",
			Reason:  "pods get their addresses from the CNI's own pools, but none was found, so those were not checked",
			Fix:     "add the CNI's pool objects, or the config that lists its pools or sets another IPAM mode",
			Sources: knownSources(c.source("cni")),
		})
	case c.CNI.IPAM == IPAMExternal && slices.ContainsFunc(r.withRole(RoleNode), func(n Network) bool { return !isAddress(n.Range) }):
		// Pods are on the nodes' subnets, which were checked.
	case len(pods) == 0:
		gaps = append(gaps, Gap{
			Check:  "pod-range",
			Reason: "no pod range was found, so pod overlaps, node blocks and capacity were not checked",
			Fix:    "add the config that sets it: the installer's, the CNI's, or kube-controller-manager's flags",
		})
	}
	if len(r.liveServices()) == 0 {
		gaps = append(gaps, Gap{
			Check:  "service-range",
			Reason: "no service range was found, so Service overlaps and the DNS address were not checked",
			Fix:    "add the config that sets it: the installer's, a ServiceCIDR, or kube-apiserver's flags",
		})
	}
	if c.Version.IsZero() {
		gaps = append(gaps, Gap{
			Check:  "version",
			Reason: "the Kubernetes version is unknown, so rules that depend on it, such as kube-proxy's modes and version skew, were not checked",
			Fix:    "give the control plane's version",
		})
	}
	if places := c.unresolved(); len(places) > 0 {
		gaps = append(gaps, Gap{
			Check:   "unresolved-value",
			Reason:  "placeholders and templates were not checked, in " + phrase.Count(len(places), "place"),
			Fix:     "render the templates, or supply the variables' values",
			Sources: places,
		})
	}
	return slices.Concat(gaps, c.unknownGates(), c.Gaps)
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
		Check: "feature-gate",
		Reason: "kube-proxy exits on a feature gate that its release lacks, and only those of its modes are known here, not " +
			phrase.List(distinct.Values(gates), phrase.Quote),
		Fix:     "try the config on that release, with `kube-proxy --config FILE --write-config-to /dev/null`",
		Sources: places,
	}}
}

// unresolved returns the places of the placeholders found when c was read, sorted.
func (c Cluster) unresolved() []Source {
	var places []Source
	for _, f := range c.Findings {
		if f.Code == "unresolved-value" {
			places = append(places, f.Sources...)
		}
	}
	slices.SortFunc(places, compareSources)
	return slices.Compact(places)
}
