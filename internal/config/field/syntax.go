package field

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// A Syntax is how one field holds its ranges. Whatever has a plain meaning is
// read, in any syntax; Rules only decide what is reported as refused.
type Syntax struct {
	Component plan.Component
	Role      plan.Role
	Rules     Rule
	Family    cidr.Family // the only one that the field takes, if any
}

// A Rule is a set of things that a tool accepts or refuses in a field.
type Rule uint16

// The rules.
const (
	Commas       Rule = 1 << iota // a string joins ranges with bare commas
	Trimmed                       // space around the string is allowed
	OnePerItem                    // an item of a list is one range
	OnePerFamily                  // and so at most two ranges
	Spans                         // "first-last" is a range too
	BareAddress                   // and so is one address
	NoHostBits                    // as in 10.0.0.1/8
	NoZeros                       // leading, in IPv4
	NoMapped                      // IPv4 written as IPv6
	Canonical                     // only the spelling that netip prints
	Gateway                       // host bits are the point of the field
	Optional                      // the tool goes on without a value that it cannot read
)

func (s Syntax) has(r Rule) bool { return s.Rules&r != 0 }

func (s Syntax) title() string { return component.Of(s.Component).Title }

// With returns s with more rules.
func (s Syntax) With(r Rule) Syntax { return Syntax{s.Component, s.Role, s.Rules | r, s.Family} }

// As returns s for a field of another role.
func (s Syntax) As(role plan.Role) Syntax { return Syntax{s.Component, role, s.Rules, s.Family} }

// Only returns s for a field of one family.
func (s Syntax) Only(f cidr.Family) Syntax { return Syntax{s.Component, s.Role, s.Rules, f} }

// Network returns the range r as written at a place.
func (s Syntax) Network(at tree.Node, r cidr.Range) plan.Network {
	return plan.Network{Role: s.Role, Range: r, Component: s.Component, Source: Source(at)}
}

// Defaults returns the ranges that apply for want of a value at n. Empty ones are skipped.
func (s Syntax) Defaults(n tree.Node, ranges ...string) []plan.Network {
	var networks []plan.Network
	for _, text := range ranges {
		if text != "" {
			network := s.Network(n, cidr.MustParseRange(text))
			network.Default = true
			networks = append(networks, network)
		}
	}
	return networks
}

// ComponentDefaults is like Defaults, for the component's own pod or service ranges of those families.
func (s Syntax) ComponentDefaults(n tree.Node, families ...cidr.Family) []plan.Network {
	defaults := component.Of(s.Component).DefaultPods
	if s.Role == plan.RoleService {
		defaults = component.Of(s.Component).DefaultServices
	}
	var networks []plan.Network
	for _, f := range families {
		networks = append(networks, s.Defaults(n, defaults.Of(f))...)
	}
	return networks
}
