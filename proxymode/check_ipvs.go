package proxymode

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
)

const fieldExcludeCIDRs = "ipvs.excludeCIDRs"

// checkExcludeCIDRs returns the addresses that the list is meant to protect.
func (k *checker) checkExcludeCIDRs() []cidr.Range {
	if k.env.Version.lacks(excludeCIDRs) {
		return nil
	}
	fixed := k.fixed.IPVS.ExcludeCIDRs[:0]
	for _, entry := range k.cfg.IPVS.ExcludeCIDRs {
		fixed = append(fixed, k.checkCIDREntry(fieldExcludeCIDRs, entry)...)
	}
	k.fixed.IPVS.ExcludeCIDRs = fixed
	return rangesOf(fixed)
}

// checkVirtualServers reports what ipvs mode's cleanup deletes: every virtual
// server that belongs to no Service and is not excluded, whatever range it is in.
func (k *checker) checkVirtualServers(excluded []cidr.Range) {
	var deleted []netip.Addr
	var missing []string
	excluded = cidr.Merge(excluded...)
	for _, vip := range k.virtualServers() { // Both are sorted, so one pass over each is enough.
		for len(excluded) > 0 && excluded[0].To().Less(vip) {
			excluded = excluded[1:]
		}
		if len(excluded) == 0 || !excluded[0].Contains(vip) {
			deleted = append(deleted, vip)
			missing = append(missing, netip.PrefixFrom(vip, vip.BitLen()).String())
		}
	}
	if len(deleted) == 0 {
		return
	}
	fix := fmt.Sprintf("add %s to %s", strings.Join(missing, ", "), fieldExcludeCIDRs)
	if k.env.Version.lacks(excludeCIDRs) {
		fix = fmt.Sprintf("upgrade to %s or later and %s", introduced(excludeCIDRs), fix)
	} else {
		k.fixed.IPVS.ExcludeCIDRs = append(k.fixed.IPVS.ExcludeCIDRs, missing...)
	}
	k.fatal(CodeIPVSDeletesVIP, fieldExcludeCIDRs, fmt.Sprintf(
		"%s does not cover %s, so in ipvs mode kube-proxy will delete the virtual server there on every sync and drop its traffic",
		fieldExcludeCIDRs, phrase.List(deleted, netip.Addr.String)), fix)
}

// checkIPVSFlush warns that nftables mode cleans up after ipvs mode, whether or not it ran.
func (k *checker) checkIPVSFlush() {
	if vips := k.virtualServers(); len(vips) > 0 {
		k.warn(CodeIPVSDeletesVIP, "mode", fmt.Sprintf(
			"in nftables mode kube-proxy flushes IPVS each time it starts, which deletes the virtual server at %s regardless of %s",
			phrase.List(vips, netip.Addr.String), fieldExcludeCIDRs),
			"restart the program that manages the virtual server after kube-proxy, turn off its IPVS load balancing (kube-vip's lb_enable), or set mode: iptables")
	}
}

func (k *checker) checkStrictARP() {
	if !k.env.Layer2 || k.cfg.IPVS.StrictARP || k.env.Version.lacks(strictARP) {
		return
	}
	k.warn(CodeIPVSStrictARP, "ipvs.strictARP",
		"ipvs.strictARP is off and there is a layer-2 load balancer, so every node will answer ARP for its addresses and draw traffic from the node that announces them",
		"set ipvs.strictARP: true")
	k.fixed.IPVS.StrictARP = true
}

// virtualServers returns env.VirtualServers in canonical form and order.
func (k *checker) virtualServers() []netip.Addr {
	var vips []netip.Addr
	for _, vip := range k.env.VirtualServers {
		if vip.IsValid() {
			vips = append(vips, vip.Unmap().WithZone(""))
		}
	}
	slices.SortFunc(vips, netip.Addr.Compare)
	return slices.Compact(vips)
}
