package proxymode

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
)

const fieldExcludeCIDRs = "ipvs.excludeCIDRs"

// checkExcludeCIDRs returns the addresses that the list is meant to protect.
func (e *exam) checkExcludeCIDRs() []cidr.Range {
	if e.env.Version.lacks(excludeCIDRs) {
		return nil
	}
	mended := e.mended.IPVS.ExcludeCIDRs[:0]
	for _, entry := range e.cfg.IPVS.ExcludeCIDRs {
		mended = append(mended, e.checkCIDREntry(fieldExcludeCIDRs, entry)...)
	}
	e.mended.IPVS.ExcludeCIDRs = mended
	return rangesOf(mended)
}

// checkVirtualServers finds what ipvs mode's clean-up deletes: every virtual
// server that is no Service's and is not excluded, whatever range it lies in.
func (e *exam) checkVirtualServers(excluded []cidr.Range) {
	var doomed []netip.Addr
	var remedy []string
	for _, vip := range e.virtualServers() {
		if !slices.ContainsFunc(excluded, func(r cidr.Range) bool { return r.Contains(vip) }) {
			doomed = append(doomed, vip)
			remedy = append(remedy, netip.PrefixFrom(vip, vip.BitLen()).String())
		}
	}
	if len(doomed) == 0 {
		return
	}
	fix := fmt.Sprintf("add %s to %s", strings.Join(remedy, ", "), fieldExcludeCIDRs)
	if e.env.Version.lacks(excludeCIDRs) {
		fix = fmt.Sprintf("upgrade to %s or later and %s", introduced(excludeCIDRs), fix)
	} else {
		e.mended.IPVS.ExcludeCIDRs = append(e.mended.IPVS.ExcludeCIDRs, remedy...)
	}
	e.fatal(CodeIPVSDeletesVIP, fieldExcludeCIDRs, fmt.Sprintf(
		"%s does not cover %s, so in ipvs mode kube-proxy will delete the virtual server there on every sync and drop its traffic",
		fieldExcludeCIDRs, someOf(doomed)), fix)
}

// checkIPVSFlush warns of nftables mode's clean-up after a former ipvs mode.
func (e *exam) checkIPVSFlush() {
	if vips := e.virtualServers(); len(vips) > 0 {
		e.warn(CodeIPVSDeletesVIP, "mode", fmt.Sprintf(
			"in nftables mode kube-proxy flushes IPVS each time it starts, which deletes the virtual server at %s whatever %s says",
			someOf(vips), fieldExcludeCIDRs),
			"restart the program that keeps the virtual server after kube-proxy, turn off its IPVS load balancing (kube-vip's lb_enable), or set mode: iptables")
	}
}

func (e *exam) checkStrictARP() {
	if !e.env.Layer2 || e.cfg.IPVS.StrictARP || e.env.Version.lacks(strictARP) {
		return
	}
	e.warn(CodeIPVSStrictARP, "ipvs.strictARP",
		"ipvs.strictARP is off beside a layer-2 load balancer, so every node will answer ARP for its addresses and draw traffic from the node that announces them",
		"set ipvs.strictARP: true")
	e.mended.IPVS.StrictARP = true
}

// virtualServers returns the environment's, in canonical form and order.
func (e *exam) virtualServers() []netip.Addr {
	var vips []netip.Addr
	for _, vip := range e.env.VirtualServers {
		if vip.IsValid() {
			vips = append(vips, vip.Unmap().WithZone(""))
		}
	}
	slices.SortFunc(vips, netip.Addr.Compare)
	return slices.Compact(vips)
}
