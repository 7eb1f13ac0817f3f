package main

import (
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

// A mapRow is one range on the map.
type mapRow struct {
	cidr.Range
	label string
	pods  bool // nodes take blocks from it, so its usage is known
}

// mostMapped is more ranges than the bars can tell apart. Each row costs a pass over the nodes.
const mostMapped = 100

// printMap draws each family's ranges on one axis. To scale, a /24 beside a /8
// would vanish, so the axis keeps only the order of the ranges' ends: bars
// share a column exactly where ranges share addresses.
func printMap(p *printer, c plan.Cluster) {
	all := mapRowsOf(c)
	for _, family := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		rows := ofFamily(family, all)
		if len(rows) == 0 {
			continue
		}
		hidden := max(len(rows)-mostMapped, 0)
		rows = rows[:len(rows)-hidden]
		axis := axisOf(rows)
		table := [][]span{header("RANGE", "ROLE", "LOW TO HIGH", "ADDRESSES", "HELD BY NODES")}
		for _, row := range rows {
			line := []span{textf("%s", row.Range), textf("%s", row.label), axis.bar(row.Range), textf("%s", number(row.Size()))}
			if row.pods {
				line = append(line, gauge(c.Used(row.Range), row.Size()))
			}
			table = append(table, line)
		}
		p.heading("Map of " + family.String() + " (not to scale)")
		p.table(table)
		if hidden > 0 {
			p.printf(indent+"and %s", count(hidden, "more range"))
		}
	}
}

// mapRowsOf returns each range once for each role, and whatever the nodes have
// outside those, in address order.
func mapRowsOf(c plan.Cluster) []mapRow {
	var rows []mapRow
	byRole := map[plan.Role][]cidr.Range{}
	for _, n := range c.Networks {
		rows = append(rows, mapRow{n.Range, string(n.Role), n.Role == plan.RolePod})
		byRole[n.Role] = append(byRole[n.Role], n.Range)
	}
	blocks, addresses := rangesOfNodes(c.Nodes)
	rows = append(rows, scattered(cidr.Subtract(blocks, byRole[plan.RolePod]), "node blocks")...)
	rows = append(rows, scattered(cidr.Subtract(addresses, byRole[plan.RoleNode]), "node addresses")...)
	slices.SortFunc(rows, func(a, b mapRow) int {
		if order := a.Compare(b.Range); order != 0 {
			return order
		}
		return strings.Compare(a.label, b.label)
	})
	return slices.Compact(rows)
}

// scattered gives sorted ranges a row each, or one per IP family if they are many.
func scattered(ranges []cidr.Range, label string) []mapRow {
	const most = 6
	var rows []mapRow
	for _, family := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		own := ofFamily(family, ranges)
		if len(own) > most {
			rows = append(rows, mapRow{Range: cidr.RangeFrom(own[0].From(), own[len(own)-1].To()), label: label + ", with gaps"})
			continue
		}
		for _, r := range own {
			rows = append(rows, mapRow{Range: r, label: label})
		}
	}
	return rows
}

func ofFamily[T interface{ Family() cidr.Family }](f cidr.Family, items []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return item.Family() != f })
}

// An axis holds the first address of each stretch in which no range begins or
// ends, in order.
type axis []netip.Addr

func axisOf(rows []mapRow) axis {
	var starts axis
	var last netip.Addr
	for _, row := range rows {
		starts = append(starts, row.From(), row.To().Next())
		if last.Less(row.To()) {
			last = row.To()
		}
	}
	starts = slices.DeleteFunc(starts, func(a netip.Addr) bool { return !a.IsValid() || last.Less(a) })
	slices.SortFunc(starts, netip.Addr.Compare)
	return slices.Compact(starts)
}

// bar draws r. Beyond its widest, the axis is squeezed and neighbors may share a column.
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

func rangesOfNodes(nodes []plan.Node) (blocks, addresses []cidr.Range) {
	for _, n := range nodes {
		blocks = append(blocks, n.PodCIDRs.Ranges()...)
		for _, block := range n.CNIBlocks {
			blocks = append(blocks, cidr.RangeOfPrefix(block))
		}
		for _, a := range n.Addresses {
			addresses = append(addresses, cidr.RangeFrom(a, a))
		}
	}
	return blocks, addresses
}
