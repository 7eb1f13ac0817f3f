package proxymode

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
)

const (
	fieldNodePorts   = "nodePortAddresses"
	keywordPrimary   = "primary"
	keywordLocalhost = "localhost"
)

func (k *checker) checkNodePortAddresses() {
	v := k.env.Version
	if v.lacks(nodePortAddresses) {
		return
	}
	fixed := k.fixed.NodePortAddresses[:0]
	for _, entry := range k.cfg.NodePortAddresses {
		keyword, ok := matchWord(entry, keywordPrimary, keywordLocalhost, "all")
		if ok {
			fixed = append(fixed, k.checkNodePortKeyword(entry, keyword, fixed)...)
		} else {
			fixed = append(fixed, k.checkCIDREntry(fieldNodePorts, entry)...)
		}
	}
	k.fixed.NodePortAddresses = fixed
	if v.has(nodePortPrimary) && v.lacks(nodePortKeywords) && len(fixed) > 1 && slices.Contains(fixed, keywordPrimary) {
		k.invalid(fieldNodePorts,
			fmt.Sprintf("%s has %q with other entries, which needs %s and this is %s", fieldNodePorts, keywordPrimary, introduced(nodePortKeywords), v),
			fmt.Sprintf("keep either %q alone or only CIDRs", keywordPrimary))
	}
	k.checkLoopback(fixed)
}

// checkLoopback warns about entries that ask for NodePorts on loopback, where the
// mode does not serve them. A CIDR that only includes loopback, as 0.0.0.0/0 does,
// does not count. See NodePortAddresses in kubernetes/kube-proxy's config/v1alpha1/types.go.
func (k *checker) checkLoopback(entries []string) {
	v := k.env.Version
	loopback := slices.DeleteFunc(rangesOf(entries), func(r cidr.Range) bool { return !r.From().IsLoopback() || !r.To().IsLoopback() })
	if slices.Contains(entries, keywordLocalhost) && !v.lacks(nodePortKeywords) {
		loopback = append(loopback, cidr.MustParseRange("127.0.0.0/8"))
	}
	fix := "connect to a node's own address instead, or set mode: iptables, which serves NodePorts on 127.0.0.1"
	switch k.mode {
	case IPVS:
	case IPTables:
		loopback, fix = ofFamily(cidr.IPv6, loopback), "connect to 127.0.0.1 or to a node's own address instead, and list that"
	case NFTables:
		if k.enabled(gateNFTablesLoopback) && (!v.IsZero() || k.cfg.FeatureGates[gateNFTablesLoopback]) {
			return
		}
		if state, _ := valueAt(v, stateOf(gateNFTablesLoopback)); state != absent {
			fix += "; for TCP alone, " + k.howToEnable(gateNFTablesLoopback)
		}
	default:
		return
	}
	if len(loopback) > 0 {
		k.warn(CodeInvalidField, fieldNodePorts, fmt.Sprintf("%s includes the loopback range %s, but %s mode serves no NodePort there",
			fieldNodePorts, loopback[0], k.mode), fix)
	}
}

// checkNodePortKeyword returns the entries to put in the place of entry.
func (k *checker) checkNodePortKeyword(entry, keyword string, earlier []string) []string {
	needs := nodePortKeywords
	if keyword == keywordPrimary {
		needs = nodePortPrimary
	}
	subject := describe(fieldNodePorts+" entry", entry)
	switch {
	case k.env.Version.lacks(needs):
		k.invalid(fieldNodePorts, fmt.Sprintf("%s needs %s and this is %s", subject, introduced(needs), k.env.Version),
			"replace it with the CIDRs of the node addresses that are to serve NodePorts")
		return []string{entry}
	case slices.Contains(earlier, keyword):
		k.invalid(fieldNodePorts, subject+" is listed twice", "remove the second one")
		return nil
	case entry != keyword:
		k.invalid(fieldNodePorts, fmt.Sprintf("%s is not spelled exactly %q", subject, keyword), "replace it with "+keyword)
	}
	return []string{keyword}
}
