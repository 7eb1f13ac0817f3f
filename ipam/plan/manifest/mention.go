package manifest

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/kustomize"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// The keys and flags that mark a file as one for Read, when it is too malformed
// to ask the readers.
const (
	podKeys = `podCIDR podCIDRs podSubnet podSubnets clusterPodNets clusterNetwork nonMasqueradeCIDR
		cluster-cidr cluster_cidr rke2_cluster_cidr kube_pods_subnet ipPools CALICO_IPV4POOL_CIDR CALICO_IPV6POOL_CIDR
		clusterPoolIPv4PodCIDRList clusterPoolIPv6PodCIDRList cluster-pool-ipv4-cidr cluster-pool-ipv6-cidr
		podCidr podCidrv6 IPv6podCIDR kube_pods_subnet_ipv6 calico_pool_cidr`
	serviceKeys = `serviceCIDR serviceSubnet serviceSubnets clusterSvcNets serviceNetwork serviceClusterIPRange
		serviceIPv4CIDR service-cidr service_cidr rke2_service_cidr service-cluster-ip-range kube_service_addresses
		IPv6serviceCIDR kube_service_addresses_ipv6`
	otherKeys = `clusterCIDR proxy-mode excludeCIDRs kubeProxyReplacement net-conf.json address-pools
		metal_lb_ip_range vip_address cidr-global range-global default-address-pools bip
		ipv4NativeRoutingCIDR ipv6NativeRoutingCIDR k8sServiceHost cniVersion machineNetwork
		extra_server_args metallb_config metallb_ip_range kube_vip_address kube_vip_lb_ip_range`
)

var (
	knownKey = keyPattern(podKeys, serviceKeys, otherKeys)
	// externalIPsKey counts only outside templates: many applications' charts offer it.
	externalIPsKey = keyPattern("externalIPs")
	rangeKeys      = map[plan.Role]*regexp.Regexp{plan.RolePod: keyPattern(podKeys), plan.RoleService: keyPattern(serviceKeys)}
	typeField      = regexp.MustCompile(`\b(kind|apiVersion)["']?\s*:\s*["']?([\w.-]+)(/?)`)
)

func keyPattern(keys ...string) *regexp.Regexp {
	names := strings.Join(strings.Fields(strings.Join(keys, " ")), "|")
	return regexp.MustCompile(`(?m)(^|[^\w.-]|--)(` + names + `)\b\+?["']?[ \t\r]*(:|=|$)`)
}

// documentStart matches text that begins, after any comments, as a YAML or JSON object.
var documentStart = regexp.MustCompile(`^(\s*(#|//).*\n)*\s*(\{|---|["']?[\w.-]+["']?:)`)

// isOtherSyntax reports whether f is a .conf file that was never meant to be YAML or
// JSON, such as a systemd drop-in with a tool's flags.
func isOtherSyntax(f File) bool {
	return strings.EqualFold(path.Ext(f.Name), ".conf") && !documentStart.Match(tree.Text(f.Data))
}

// mayBeOurs reports whether f, which is malformed, seems to be about a cluster's network.
func (r *reading) mayBeOurs(f File) bool {
	text := tree.Text(f.Data)
	if kustomize.IsKustomization(f.Name) { // The target of a patch has a kind, but no apiVersion.
		for _, m := range typeField.FindAllSubmatch(text, -1) {
			if string(m[1]) == "kind" && r.KnowsKind(string(m[2])) {
				return true
			}
		}
	}
	return !isOtherSyntax(f) && (r.mentionsKnown(text) || externalIPsKey.Match(text))
}

// mentionsKnown reports whether text, which need not be well formed, holds a kind
// or a key that is particular to a cluster's network. Kinds that any application
// has, such as Deployment and Service, do not count.
func (r *reading) mentionsKnown(text []byte) bool {
	groups, kinds := map[string]bool{"": true}, map[string]bool{}
	for line := range bytes.Lines(text) {
		line, _, _ = bytes.Cut(bytes.TrimSpace(line), []byte(" #"))
		if bytes.HasPrefix(line, []byte("#")) || bytes.HasPrefix(line, []byte("//")) {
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
