package proxymode

import (
	"fmt"
	"net/netip"
	"strings"

	"example.com/cidrplan/cidr"
)

// checkWindows checks kernelspace mode against the CNI's HNS network.
func (k *checker) checkWindows() {
	k.checkNetworkName()
	if k.cfg.Winkernel.EnableDSR && !k.enabled(gateWinDSR) {
		k.reportGateOff(gateWinDSR, "winkernel.enableDSR", true)
	}
	if !k.env.Overlay {
		return
	}
	if !k.enabled(gateWinOverlay) {
		k.reportGateOff(gateWinOverlay, "an overlay network", true)
	}
	k.checkSourceVIP()
	if hasFamily(cidr.IPv4, k.env.PodRanges) && hasFamily(cidr.IPv6, k.env.PodRanges) {
		k.fatal(CodeWindowsDualStack, "mode",
			"the cluster is dual-stack but the Windows network is an overlay, so kube-proxy falls back to one family and Services of the other are unreachable from Windows nodes",
			"use an L2 bridge network on Windows (Calico's BGP or Flannel's host-gw), or make the cluster single-stack")
	}
}

func (k *checker) checkNetworkName() {
	const field = "winkernel.networkName"
	name, cni := k.cfg.Winkernel.NetworkName, k.env.NetworkName
	fix := describe("set "+field+":", cni)
	switch {
	case name == "":
		if cni == "" {
			fix = "set " + field + " to the name in the CNI's configuration, such as Calico or flannel.4096"
		}
		k.fatal(CodeWindowsNetworkName, field, field+" is empty, so kube-proxy will not start unless KUBE_NETWORK names the network", fix)
	case cni != "" && name != cni:
		differs := "is not"
		if strings.EqualFold(name, cni) {
			differs = "differs in case from"
		}
		k.fatal(CodeWindowsNetworkName, field,
			fmt.Sprintf("%s %s %s, so the two will not share a network and the node will serve no Service",
				describe(field, name), differs, describe("the CNI's network", cni)),
			fix+describe(", or name the CNI's network", name))
	default:
		return
	}
	k.fixed.Winkernel.NetworkName = cni
}

func (k *checker) checkSourceVIP() {
	const (
		field = "winkernel.sourceVip"
		fix   = "reserve an address in each Windows node's pod subnet (with Calico, that of the Calico_ep endpoint), and pass it as --source-vip or " + field
	)
	vip := k.cfg.Winkernel.SourceVIP
	if vip == "" {
		k.fatal(CodeWindowsSourceVIP, field, field+" is empty on an overlay network"+willNotStart, fix)
	} else if _, err := netip.ParseAddr(vip); err != nil {
		k.fatal(CodeWindowsSourceVIP, field, describe(field, vip)+" is not an address, so kube-proxy cannot balance Services on the overlay", fix)
	}
}
