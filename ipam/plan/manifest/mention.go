package manifest

import (
	"bytes"
	"regexp"
	"strings"
)

// knownKeys are the keys and flags that mark a file as one for Read, when it is
// too malformed to ask the readers. They are those that set a range or kube-proxy's mode.
var knownKeys = strings.Fields(`
	podCIDR podCIDRs podSubnet podSubnets serviceSubnet serviceSubnets clusterPodNets clusterSvcNets clusterCIDR serviceCIDR
	cluster-cidr service-cidr service-cluster-ip-range proxy-mode excludeCIDRs
	cluster_cidr service_cidr kube_pods_subnet kube_service_addresses metal_lb_ip_range
	clusterNetwork serviceNetwork nonMasqueradeCIDR serviceClusterIPRange serviceIPv4CIDR
	address-pools vip_address cidr-global range-global default-address-pools bip net-conf.json CALICO_IPV4POOL_CIDR CALICO_IPV6POOL_CIDR
	ipPools clusterPoolIPv4PodCIDRList clusterPoolIPv6PodCIDRList cluster-pool-ipv4-cidr cluster-pool-ipv6-cidr kubeProxyReplacement`)

var (
	knownKey  = regexp.MustCompile(`(^|[^\w.-]|--)(` + strings.Join(knownKeys, "|") + `)\b\+?["']?\s*(:|=|$)`)
	typeField = regexp.MustCompile(`\b(kind|apiVersion)["']?\s*:\s*["']?([\w.-]+)(/?)`)
)

// mentionsKnown reports whether text, which need not be well formed, holds a kind
// or a key that is particular to a cluster's network. Kinds that any application
// has, such as Deployment and Service, do not count.
func (r *reading) mentionsKnown(text []byte) bool {
	groups, kinds := map[string]bool{"": true}, map[string]bool{}
	for line := range bytes.Lines(text) {
		line, _, _ = bytes.Cut(bytes.TrimSpace(line), []byte(" #"))
		if bytes.HasPrefix(line, []byte("#")) {
			continue
		}
		if knownKey.Match(line) {
			return true
		}
		for _, m := range typeField.FindAllSubmatch(line, -1) {
			if value := string(m[2]); string(m[1]) == "kind" {
				kinds[value] = true
			} else if len(m[3]) > 0 {
				groups[value] = true
			}
		}
	}
	return r.KnowsAny(groups, kinds)
}
