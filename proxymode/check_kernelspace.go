package proxymode

import (
	"fmt"
	"net/netip"
	"strings"

	"example.com/cidrplan/cidr"
)

// checkWindows judges kernelspace mode against the CNI's HNS network.
func (e *exam) checkWindows() {
	e.checkNetworkName()
	if e.cfg.Winkernel.EnableDSR && !e.enabled(gateWinDSR) {
		e.reportGateOff(gateWinDSR, "winkernel.enableDSR", true)
	}
	if !e.env.Overlay {
		return
	}
	if !e.enabled(gateWinOverlay) {
		e.reportGateOff(gateWinOverlay, "an overlay network", true)
	}
	e.checkSourceVIP()
	if hasFamily(cidr.IPv4, e.env.PodRanges) && hasFamily(cidr.IPv6, e.env.PodRanges) {
		e.fatal(CodeWindowsDualStack, "mode",
			"the cluster is dual-stack but the Windows network is an overlay, so kube-proxy falls back to one family and Services of the other are unreachable from Windows nodes",
			"use an L2 bridge network on Windows (Calico's BGP or Flannel's host-gw), or make the cluster single-stack")
	}
}

func (e *exam) checkNetworkName() {
	const field = "winkernel.networkName"
	name, cni := e.cfg.Winkernel.NetworkName, e.env.NetworkName
	fix := fmt.Sprintf("set %s: %q", field, cni)
	switch {
	case name == "":
		if cni == "" {
			fix = "set " + field + " to the name in the CNI's configuration, such as Calico or flannel.4096"
		}
		e.fatal(CodeWindowsNetworkName, field, field+" is empty, so kube-proxy will not start unless KUBE_NETWORK names the network", fix)
	case cni != "" && name != cni:
		unlike := "is not"
		if strings.EqualFold(name, cni) {
			unlike = "differs in case from"
		}
		e.fatal(CodeWindowsNetworkName, field,
			fmt.Sprintf("%s %q %s the CNI's network %q, so the two will not share a network and the node will serve no Service", field, name, unlike, cni),
			fmt.Sprintf("%s, or name the CNI's network %q", fix, name))
	default:
		return
	}
	e.mended.Winkernel.NetworkName = cni
}

func (e *exam) checkSourceVIP() {
	const (
		field = "winkernel.sourceVip"
		fix   = "reserve an address in each Windows node's pod subnet (with Calico, that of the Calico_ep endpoint), and pass it as --source-vip or " + field
	)
	vip := e.cfg.Winkernel.SourceVIP
	if vip == "" {
		e.fatal(CodeWindowsSourceVIP, field, field+" is empty on an overlay network"+willNotStart, fix)
	} else if _, err := netip.ParseAddr(vip); err != nil {
		e.fatal(CodeWindowsSourceVIP, field, fmt.Sprintf("%s %q is not an address, so kube-proxy cannot balance Services on the overlay", field, vip), fix)
	}
}
