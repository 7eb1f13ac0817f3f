package proxymode

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
)

// The values of detectLocalMode.
const (
	byClusterCIDR = "ClusterCIDR"
	byNodeCIDR    = "NodeCIDR"
	byBridge      = "BridgeInterface"
	byNamePrefix  = "InterfaceNamePrefix"
)

const (
	fieldDetectMode  = "detectLocalMode"
	fieldClusterCIDR = "clusterCIDR"
)

// checkLocalDetection checks how kube-proxy tells pod traffic from external traffic.
func (k *checker) checkLocalDetection() {
	used := k.checkDetectLocalMode() == byClusterCIDR
	if k.cfg.ClusterCIDR == "" || (!used && !k.env.Version.lacks(skipsUnusedClusterCIDR)) {
		return
	}
	local := k.checkClusterCIDR()
	if used && len(local) > 0 && k.os != Windows && k.mode != Userspace {
		k.checkCoverage(local)
	}
}

// checkDetectLocalMode returns the intended detectLocalMode, or "".
func (k *checker) checkDetectLocalMode() string {
	given, v := k.cfg.DetectLocalMode, k.env.Version
	if given == "" {
		return byClusterCIDR
	}
	subject := describe(fieldDetectMode, given)
	if v.lacks(detectLocalMode) {
		k.warn(CodeInvalidField, fieldDetectMode,
			fmt.Sprintf("%s needs %s and this is %s, so kube-proxy ignores it in a file and rejects it as a flag", subject, introduced(detectLocalMode), v),
			"remove "+fieldDetectMode+", or upgrade kube-proxy")
		return byClusterCIDR
	}
	meant, ok := matchWord(given, byClusterCIDR, byNodeCIDR, byBridge, byNamePrefix)
	switch {
	case !ok:
		k.invalid(fieldDetectMode, subject+" is not a way to detect local traffic",
			"set it to ClusterCIDR, NodeCIDR, BridgeInterface or InterfaceNamePrefix")
	case (meant == byBridge || meant == byNamePrefix) && v.lacks(detectByInterface):
		k.invalid(fieldDetectMode, fmt.Sprintf("%s needs %s and this is %s", subject, introduced(detectByInterface), v),
			"set it to ClusterCIDR or NodeCIDR, or upgrade kube-proxy")
		return ""
	case meant != given:
		k.invalid(fieldDetectMode, fmt.Sprintf("%s is not spelled exactly %q", subject, meant), "set "+fieldDetectMode+": "+meant)
		k.fixed.DetectLocalMode = meant
	}
	k.checkInterfaceName(meant)
	return meant
}

func (k *checker) checkInterfaceName(detection string) {
	switch {
	case detection == byBridge && k.cfg.DetectLocal.BridgeInterface == "":
		k.invalid("detectLocal.bridgeInterface", "detectLocalMode is BridgeInterface but detectLocal.bridgeInterface is empty",
			"set it to the bridge that the CNI puts pods on, such as cni0")
	case detection == byNamePrefix && k.cfg.DetectLocal.InterfaceNamePrefix == "":
		k.invalid("detectLocal.interfaceNamePrefix", "detectLocalMode is InterfaceNamePrefix but detectLocal.interfaceNamePrefix is empty",
			"set it to the start of the names of the CNI's pod interfaces, such as cali")
	}
}

// checkClusterCIDR returns the ranges that clusterCIDR is meant to hold, or nil
// if kube-proxy would reject them even with the spacing corrected.
func (k *checker) checkClusterCIDR() []cidr.Range {
	parts := strings.Fields(strings.ReplaceAll(k.cfg.ClusterCIDR, ",", " "))
	ranges := rangesOf(parts)
	subject := describe(fieldClusterCIDR, k.cfg.ClusterCIDR)
	switch {
	case len(ranges) == 0 || len(ranges) < len(parts):
		k.invalid(fieldClusterCIDR, subject+" is not a CIDR or a pair of them",
			"write the pod range as one CIDR, or as one per IP family, separated by a comma")
	case len(ranges) > 2 || (len(ranges) == 2 && ranges[0].Family() == ranges[1].Family()):
		k.invalid(fieldClusterCIDR, subject+" has more than one CIDR of the same IP family",
			"keep one CIDR per IP family; while pods are in several ranges, "+k.detectionAdvice(ranges))
	case len(ranges) == 2 && !k.enabled(gateDualStack):
		k.invalid(fieldClusterCIDR, fmt.Sprintf("%s is dual-stack but the feature gate %s is off in %s", subject, gateDualStack, k.env.Version),
			"keep one CIDR, or "+k.howToEnable(gateDualStack))
	default:
		if tidy := strings.Join(parts, ","); tidy != k.cfg.ClusterCIDR {
			k.invalid(fieldClusterCIDR, subject+" has stray space or commas", fmt.Sprintf("set %s: %q", fieldClusterCIDR, tidy))
			k.fixed.ClusterCIDR = tidy
		}
		return ranges
	}
	return nil
}

// checkCoverage finds the pods that local, the ranges of clusterCIDR, leaves out.
func (k *checker) checkCoverage(local []cidr.Range) {
	pods := cidr.Merge(k.env.PodRanges...)
	missed := cidr.Subtract(pods, local)
	if len(missed) == 0 {
		return
	}
	// A range that holds no pods is a mistake, and must not widen the advice.
	wanted := slices.Clone(pods)
	for _, r := range local {
		if slices.ContainsFunc(pods, r.Overlaps) {
			wanted = append(wanted, r)
		}
	}
	if k.env.Version.lacks(toleratesOtherFamily) && len(local) == 1 && !hasFamily(local[0].Family(), pods) {
		k.invalid(fieldClusterCIDR, fmt.Sprintf("clusterCIDR %s is %s and the cluster is not", local[0], local[0].Family()), k.detectionAdvice(wanted))
		return
	}
	k.warn(CodeLocalDetection, fieldClusterCIDR, fmt.Sprintf(
		"clusterCIDR %s misses the pods in %s, so kube-proxy treats them as external clients: they can lose their source address, "+
			"and time out on load balancers with externalTrafficPolicy: Local", phrase.Commas(local), phrase.List(missed, cidr.Range.String)),
		k.detectionAdvice(wanted))
	if k.canDetectByNode() {
		k.fixed.DetectLocalMode = byNodeCIDR
	}
}

func (k *checker) canDetectByNode() bool {
	return k.env.NodeCIDRs && !k.env.Version.lacks(detectLocalMode)
}

// detectionAdvice says how to make kube-proxy treat all of pods as local.
func (k *checker) detectionAdvice(pods []cidr.Range) string {
	const useNodeCIDR = "set detectLocalMode: NodeCIDR"
	if k.canDetectByNode() {
		return useNodeCIDR
	}
	var ways []string
	if cover, ok := coverOf(pods); ok {
		ways = append(ways, fmt.Sprintf("set clusterCIDR: %q if that includes no node or external client", cover))
	}
	if !k.env.Version.lacks(detectLocalMode) {
		ways = append(ways, useNodeCIDR+" if the CNI uses the nodes' podCIDRs")
	}
	if !k.env.Version.lacks(detectByInterface) {
		ways = append(ways, "set detectLocalMode: InterfaceNamePrefix with the prefix of the CNI's pod interfaces")
	}
	if len(ways) == 0 {
		return "leave clusterCIDR unset"
	}
	return strings.Join(ways, ", or ")
}

// coverOf returns the narrowest clusterCIDR that holds pods, unless it is wider
// than any private range and so is sure to include external clients.
func coverOf(pods []cidr.Range) (string, bool) {
	const widestPrivate = 8 // 10.0.0.0/8 and fd00::/8
	var cidrs []string
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		if !hasFamily(f, pods) {
			continue
		}
		p, err := cidr.Supernet(ofFamily(f, pods)...)
		if err != nil || p.Bits() < widestPrivate {
			return "", false
		}
		cidrs = append(cidrs, p.String())
	}
	return strings.Join(cidrs, ","), true
}
