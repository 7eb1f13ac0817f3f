package plan

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
)

// WithRanges returns c as it would be with these ranges of the role, written at that
// source, in place of its own. It closes the gaps that hid only those. With no ranges it returns c.
//
// Pod ranges replace the allocator's and, if pods get their addresses there, the CNI's own
// pools. Copies, such as Flannel's network, stay to be checked against them, as do further
// ServiceCIDRs. Pods that are on a cloud's network have their ranges added as subnets of nodes.
func (c Cluster) WithRanges(role Role, ranges []cidr.Range, at Source) Cluster {
	if len(ranges) == 0 {
		return c
	}
	r := resolve(c)
	c.Gaps = filter(r.Gaps, func(g Gap) bool { return g.Role != role })
	c.Findings = r.Findings
	replace := func(old []Network, like Network) {
		c.Networks = filter(c.Networks, func(n Network) bool { return !slices.Contains(old, n) })
		for _, given := range ranges {
			n := Network{Role: like.Role, Name: like.Name, Component: like.Component, OnDemand: like.OnDemand, Range: given, Source: at}
			if same := ofFamily(old, given.Family()); len(same) > 0 {
				n.Bits = same[0].Bits
			}
			c.Networks = append(c.Networks, n)
		}
	}
	stated := filter(c.Networks, func(n Network) bool {
		return n.isValid() && n.Role == role && (role != RolePod && role != RoleService || n.precedence() != component.None)
	})
	lead := append(inEffect(stated), Network{Role: role})[0]
	switch owner := r.cniWithPools(); {
	case role == RoleService && len(stated) == 0 && component.Of(r.CNI.Manager).Services == component.Installer:
		replace(nil, Network{Role: role, Component: r.CNI.Manager})
	case role != RolePod:
		replace(stated, lead)
	case r.CNI.IPAM == IPAMExternal:
		replace(nil, Network{Role: RoleNode})
	case owner != "":
		c.DefaultPools, c.CNI.Installing = nil, false
		pools := filter(c.Networks, func(n Network) bool { return n.Role == RolePod && n.isCNIPool() && n.isActive() })
		replace(pools, Network{Role: RolePod, Component: owner, OnDemand: len(pools) > 0 && pools[0].OnDemand})
		if len(stated) > 0 {
			replace(stated, lead)
		}
	default:
		switch {
		case r.CNI.IPAM == IPAMPools: // Its pools have no component, so the ranges stand in for them.
			c.Allocator, c.CNI.IPAM = CNI, ""
		case c.Allocator == CNI && r.usesPodCIDRs && len(stated) == 0: // An installer allocates once it has a range.
			c.Allocator = ControllerManager
		case c.Allocator == ControllerManager && len(stated) == 0 && len(c.heldBlocks()) == 0:
			lead.Component = component.Given
		}
		replace(stated, lead)
	}
	return c
}

// cniWithPools returns the component from whose own pools pods may get their addresses, or "".
func (r *resolved) cniWithPools() Component {
	for _, name := range []Component{r.CNI.Name, r.CNI.Manager} {
		if component.Of(name).PodUse == component.OwnPool && (r.CNI.IPAM == IPAMPools || r.CNI.IPAM == "") {
			return name
		}
	}
	return ""
}
