package proxymode

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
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

// checkLocalDetection judges how kube-proxy tells pods from outside clients.
func (e *exam) checkLocalDetection() {
	used := e.checkDetectLocalMode() == byClusterCIDR
	if e.cfg.ClusterCIDR == "" || (!used && !e.env.Version.lacks(skipsUnusedClusterCIDR)) {
		return
	}
	local := e.checkClusterCIDR()
	if used && len(local) > 0 && e.os != Windows && e.run != Userspace {
		e.checkCoverage(local)
	}
}

// checkDetectLocalMode returns the detection that is meant, or "".
func (e *exam) checkDetectLocalMode() string {
	given, v := e.cfg.DetectLocalMode, e.env.Version
	if given == "" {
		return byClusterCIDR
	}
	subject := fmt.Sprintf("%s %q", fieldDetectMode, given)
	if v.lacks(detectLocalMode) {
		e.warn(CodeInvalidField, fieldDetectMode,
			fmt.Sprintf("%s needs %s and this is %s, so kube-proxy ignores it in a file and refuses it as a flag", subject, introduced(detectLocalMode), v),
			"remove "+fieldDetectMode+", or upgrade kube-proxy")
		return byClusterCIDR
	}
	meant, ok := spelling(given, byClusterCIDR, byNodeCIDR, byBridge, byNamePrefix)
	switch {
	case !ok:
		e.refuse(fieldDetectMode, subject+" is not a way to detect local traffic",
			"set it to ClusterCIDR, NodeCIDR, BridgeInterface or InterfaceNamePrefix")
	case (meant == byBridge || meant == byNamePrefix) && v.lacks(detectByInterface):
		e.refuse(fieldDetectMode, fmt.Sprintf("%s needs %s and this is %s", subject, introduced(detectByInterface), v),
			"set it to ClusterCIDR or NodeCIDR, or upgrade kube-proxy")
		return ""
	case meant != given:
		e.refuse(fieldDetectMode, fmt.Sprintf("%s is not spelt exactly %q", subject, meant), "set "+fieldDetectMode+": "+meant)
		e.mended.DetectLocalMode = meant
	}
	e.checkInterfaceName(meant)
	return meant
}

func (e *exam) checkInterfaceName(detection string) {
	switch {
	case detection == byBridge && e.cfg.DetectLocal.BridgeInterface == "":
		e.refuse("detectLocal.bridgeInterface", "detectLocalMode is BridgeInterface but detectLocal.bridgeInterface is empty",
			"set it to the bridge that the CNI puts pods on, such as cni0")
	case detection == byNamePrefix && e.cfg.DetectLocal.InterfaceNamePrefix == "":
		e.refuse("detectLocal.interfaceNamePrefix", "detectLocalMode is InterfaceNamePrefix but detectLocal.interfaceNamePrefix is empty",
			"set it to the start of the names of the CNI's pod interfaces, such as cali")
	}
}

// checkClusterCIDR returns the ranges that clusterCIDR is meant to hold, or nil
// if kube-proxy could not take them however they were spaced.
func (e *exam) checkClusterCIDR() []cidr.Range {
	parts := strings.Fields(strings.ReplaceAll(e.cfg.ClusterCIDR, ",", " "))
	ranges := rangesOf(parts)
	subject := fmt.Sprintf("%s %q", fieldClusterCIDR, e.cfg.ClusterCIDR)
	switch {
	case len(ranges) == 0 || len(ranges) < len(parts):
		e.refuse(fieldClusterCIDR, subject+" is not a CIDR or a pair of them",
			"write the pod range as one CIDR, or as one of each family with a comma between")
	case len(ranges) > 2 || (len(ranges) == 2 && ranges[0].Family() == ranges[1].Family()):
		e.refuse(fieldClusterCIDR, subject+" has more than one CIDR of a family",
			"keep one CIDR of each family; while pods are in several ranges, "+e.detectionAdvice(ranges))
	case len(ranges) == 2 && !e.enabled(gateDualStack):
		e.refuse(fieldClusterCIDR, fmt.Sprintf("%s is dual-stack but the feature gate %s is off in %s", subject, gateDualStack, e.env.Version),
			"keep one CIDR, or "+e.howToEnable(gateDualStack))
	default:
		if tidy := strings.Join(parts, ","); tidy != e.cfg.ClusterCIDR {
			e.refuse(fieldClusterCIDR, subject+" has stray space or commas", fmt.Sprintf("set %s: %q", fieldClusterCIDR, tidy))
			e.mended.ClusterCIDR = tidy
		}
		return ranges
	}
	return nil
}

// checkCoverage finds the pods that local, the ranges of clusterCIDR, leaves out.
func (e *exam) checkCoverage(local []cidr.Range) {
	pods := cidr.Merge(e.env.PodRanges...)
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
	if e.env.Version.lacks(toleratesOtherFamily) && len(local) == 1 && !hasFamily(local[0].Family(), pods) {
		e.refuse(fieldClusterCIDR, fmt.Sprintf("clusterCIDR %s is %s and the cluster is not", local[0], local[0].Family()), e.detectionAdvice(wanted))
		return
	}
	e.warn(CodeLocalDetection, fieldClusterCIDR, fmt.Sprintf(
		"clusterCIDR %s misses the pods in %s, so kube-proxy takes them for outside clients: they can lose their source address, "+
			"and time out on load balancers with externalTrafficPolicy: Local", someOf(local), someOf(missed)), e.detectionAdvice(wanted))
	if e.canDetectByNode() {
		e.mended.DetectLocalMode = byNodeCIDR
	}
}

func (e *exam) canDetectByNode() bool {
	return e.env.NodeCIDRs && !e.env.Version.lacks(detectLocalMode)
}

// detectionAdvice says how to have all of pods taken as local.
func (e *exam) detectionAdvice(pods []cidr.Range) string {
	const useNodeCIDR = "set detectLocalMode: NodeCIDR"
	if e.canDetectByNode() {
		return useNodeCIDR
	}
	var ways []string
	if cover, ok := coverOf(pods); ok {
		ways = append(ways, fmt.Sprintf("set clusterCIDR: %q if that takes in no node or outside client", cover))
	}
	if !e.env.Version.lacks(detectLocalMode) {
		ways = append(ways, useNodeCIDR+" if the CNI uses the nodes' podCIDRs")
	}
	if !e.env.Version.lacks(detectByInterface) {
		ways = append(ways, "set detectLocalMode: InterfaceNamePrefix with the prefix of the CNI's pod interfaces")
	}
	if len(ways) == 0 {
		return "leave clusterCIDR unset"
	}
	return strings.Join(ways, ", or ")
}

// coverOf returns the narrowest clusterCIDR that holds pods, unless it is wider
// than any private range and so is sure to take in outside clients.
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
