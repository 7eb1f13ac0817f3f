package main

import (
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

// A lane is one row of the map.
type lane struct {
	cidr.Range
	label string
	pods  bool // nodes take blocks from it, so its fill is known
}

// printMap draws each family's ranges on one axis. To scale, a /24 beside a /8
// would vanish, so the axis keeps only the order of the ranges' ends: bars
// share a column exactly where ranges share addresses.
func printMap(p *printer, c plan.Cluster) {
	all := lanesOf(c)
	for _, family := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		lanes := ofFamily(family, all)
		if len(lanes) == 0 {
			continue
		}
		axis := axisOf(lanes)
		rows := [][]span{header("RANGE", "ROLE", "LOW TO HIGH", "ADDRESSES", "HELD BY NODES")}
		for _, l := range lanes {
			row := []span{textf("%s", l.Range), textf("%s", l.label), axis.bar(l.Range), textf("%s", number(l.Size()))}
			if l.pods {
				row = append(row, gauge(c.Used(l.Range), l.Size()))
			}
			rows = append(rows, row)
		}
		p.heading("Map of " + family.String() + " (not to scale)")
		p.table(rows)
	}
}

// lanesOf returns each range once for each role, and whatever the nodes have
// outside those, in address order.
func lanesOf(c plan.Cluster) []lane {
	var lanes []lane
	byRole := map[plan.Role][]cidr.Range{}
	for _, n := range c.Networks {
		lanes = append(lanes, lane{n.Range, string(n.Role), n.Role == plan.RolePod})
		byRole[n.Role] = append(byRole[n.Role], n.Range)
	}
	var blocks, addresses []cidr.Range
	for _, n := range c.Nodes {
		for _, block := range n.PodCIDRs.Prefixes() {
			blocks = append(blocks, cidr.RangeOfPrefix(block))
		}
		for _, a := range n.Addresses {
			addresses = append(addresses, cidr.RangeFrom(a, a))
		}
	}
	lanes = append(lanes, scattered(cidr.Subtract(blocks, byRole[plan.RolePod]), "node blocks")...)
	lanes = append(lanes, scattered(cidr.Subtract(addresses, byRole[plan.RoleNode]), "node addresses")...)
	slices.SortFunc(lanes, func(a, b lane) int {
		if order := a.Compare(b.Range); order != 0 {
			return order
		}
		return strings.Compare(a.label, b.label)
	})
	return slices.Compact(lanes)
}

// scattered gives sorted ranges a lane each, or one a family if they are many.
func scattered(ranges []cidr.Range, label string) []lane {
	const most = 6
	var lanes []lane
	for _, family := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		own := ofFamily(family, ranges)
		if len(own) > most {
			lanes = append(lanes, lane{Range: cidr.RangeFrom(own[0].From(), own[len(own)-1].To()), label: label + ", with gaps"})
			continue
		}
		for _, r := range own {
			lanes = append(lanes, lane{Range: r, label: label})
		}
	}
	return lanes
}

func ofFamily[T interface{ Family() cidr.Family }](f cidr.Family, items []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return item.Family() != f })
}

// An axis holds the first address of each stretch in which no range begins or
// ends, in order.
type axis []netip.Addr

func axisOf(lanes []lane) axis {
	var starts axis
	var last netip.Addr
	for _, l := range lanes {
		starts = append(starts, l.From(), l.To().Next())
		if last.Less(l.To()) {
			last = l.To()
		}
	}
	starts = slices.DeleteFunc(starts, func(a netip.Addr) bool { return !a.IsValid() || last.Less(a) })
	slices.SortFunc(starts, netip.Addr.Compare)
	return slices.Compact(starts)
}

// bar draws r. Beyond its widest, the axis is squeezed and neighbours blur.
func (a axis) bar(r cidr.Range) span {
	const narrowest, widest = 24, 60
	width := min(len(a)*max(1, narrowest/len(a)), widest)
	first, _ := slices.BinarySearchFunc(a, r.From(), netip.Addr.Compare)
	end, isStart := slices.BinarySearchFunc(a, r.To(), netip.Addr.Compare)
	if isStart {
		end++
	}
	from := first * width / len(a)
	to := max(end*width/len(a), from+1)
	return textf("|%s%s%s|", strings.Repeat(" ", from), strings.Repeat("=", to-from), strings.Repeat(" ", width-to))
}
