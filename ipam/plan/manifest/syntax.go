package manifest

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// A syntax is how one field holds its ranges. Whatever has a plain meaning is
// read, in any syntax; rules only decide what is reported as refused.
type syntax struct {
	component plan.Component
	role      plan.Role
	rules     rule
	family    cidr.Family // the only one that the field takes, if any
}

type rule uint16

const (
	commas       rule = 1 << iota // a string joins ranges with bare commas
	trimmed                       // space around the string is allowed
	onePerItem                    // an item of a list is one range
	onePerFamily                  // and so at most two ranges
	spans                         // "first-last" is a range too
	bareAddress                   // and so is one address
	noHostBits
	noZeros // leading, in IPv4
	noMapped
	canonical  // only the spelling that netip prints
	gateway    // host bits are the point of the field
	unimpaired // the tool goes on without a value that it cannot read
)

func (s syntax) has(r rule) bool { return s.rules&r != 0 }

func (s syntax) with(r rule) syntax {
	s.rules |= r
	return s
}

func (s syntax) as(role plan.Role) syntax {
	s.role = role
	return s
}

func (s syntax) only(f cidr.Family) syntax {
	s.family = f
	return s
}

func (s syntax) network(at tree.Node, r cidr.Range) plan.Network {
	return plan.Network{Role: s.role, Range: r, Component: s.component, Source: source(at)}
}

// tool names the component as it is known to people.
func (s syntax) tool() string {
	switch s.component {
	case plan.ServiceCIDR, "":
		return "the API server"
	case plan.TalosNetwork:
		return string(plan.Talos)
	case plan.ClusterCIDR:
		return "the ClusterCIDR controller"
	}
	return string(s.component)
}

// ranges reads the string or list at n, and reports what is wrong with it.
func (r *reader) ranges(n tree.Node, s syntax) []plan.Network {
	var networks []plan.Network
	for item := range n.Items() {
		if r.usable(item) {
			networks = append(networks, r.rangesOfItem(item, n.IsList(), s)...)
		}
	}
	if s.has(onePerFamily) && (len(networks) > 2 || len(networks) == 2 && !isDualStack(networks)) {
		r.report(plan.SeverityError, plan.CodeRefusedValue,
			describe(n.WithText(rangesText(networks)))+": "+s.tool()+" takes at most one range of each IP family",
			"keep one IPv4 range and one IPv6 range at most; a wider range can cover several", networks[len(networks)-1].Source)
	}
	return networks
}

// rangesOfItem stops at the first part that is no range: what follows may not
// be meant as a value at all, and so must not be quoted.
func (r *reader) rangesOfItem(item tree.Node, inList bool, s syntax) []plan.Network {
	var networks []plan.Network
	parts := splitList(item.Text())
	for _, part := range parts {
		network, ok := r.rangeOf(item.WithText(part), s)
		if !ok {
			return networks
		}
		networks = append(networks, network)
	}
	text, tidy := item.Text(), strings.Join(parts, ",")
	if s.has(trimmed) {
		text = strings.TrimSpace(text)
	}
	switch {
	case s.has(commas) && text != tidy:
		r.unreadable(item, s, plan.CodeRefusedValue, s.tool()+" takes only a bare comma between ranges, and no spaces", "write "+quote(tidy))
	case s.has(onePerItem) && inList && len(parts) > 1:
		r.refused(item, s.tool()+" takes one range in each item of the list", "give each range an item of its own")
	}
	return networks
}

// splitList splits at commas, semicolons, and space that is not beside a dash.
func splitList(text string) []string {
	sides := strings.Split(text, "-")
	for i := range sides {
		sides[i] = strings.TrimSpace(sides[i])
	}
	return strings.FieldsFunc(strings.Join(sides, "-"), func(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) })
}

// rangeOf reads one range.
func (r *reader) rangeOf(at tree.Node, s syntax) (plan.Network, bool) {
	text := at.Text()
	parsed, err := parseRange(text, s.has(spans))
	if bad := new(cidr.ParseError); errors.As(err, &bad) {
		why, _, _ := strings.Cut(bad.Reason, "; ") // Its remedy does not know the field.
		r.unreadable(at, s, plan.CodeInvalidValue, why, suggestion(bad, s))
		return plan.Network{}, false
	}
	network, tidy := s.network(at, parsed), parsed.String()
	if strings.Contains(text, "-") {
		tidy = parsed.From().String() + "-" + parsed.To().String()
	} else if s.has(bareAddress) && !strings.Contains(text, "/") {
		tidy = parsed.From().String()
	}
	switch fault := spellingFault(text, tidy, parsed, s); {
	case s.family != 0 && parsed.Family() != s.family:
		r.refused(at, fmt.Sprintf("%s takes only %s here", s.tool(), s.family), "move it to the field for "+parsed.Family().String())
	case fault != "":
		r.refused(at, s.tool()+" refuses "+fault, "write "+tidy)
	}
	if text != tidy && !s.has(gateway) {
		network.Written = text
	}
	return network, true
}

func parseRange(text string, spans bool) (cidr.Range, error) {
	if spans {
		return cidr.ParseRangeLenient(text)
	}
	prefix, err := cidr.ParsePrefixLenient(text)
	return cidr.RangeOfPrefix(prefix), err
}

func suggestion(err *cidr.ParseError, s syntax) string {
	switch {
	case err.Suggestion != "":
		return "write " + err.Suggestion + ", if that is what is meant"
	case s.has(spans):
		return "write a CIDR such as 192.0.2.16/28, or a range such as 192.0.2.10-192.0.2.20"
	}
	return "write a CIDR: an address, a slash and a prefix length"
}

// spellingFault names what s refuses in text, which stands for parsed.
func spellingFault(text, tidy string, parsed cidr.Range, s syntax) string {
	if text == tidy {
		return ""
	}
	ends, _, isPrefix := strings.Cut(text, "/")
	if !isPrefix && !strings.Contains(text, "-") && !s.has(bareAddress) {
		return "an address by itself"
	}
	for end := range strings.SplitSeq(ends, "-") {
		written, err := netip.ParseAddr(end)
		switch {
		case err != nil && s.has(noZeros):
			return "leading zeros"
		case written.Is4In6() && s.has(noMapped):
			return "IPv4 written as IPv6"
		case isPrefix && s.has(noHostBits) && err == nil && written.Unmap() != parsed.From():
			return "host bits"
		}
	}
	if s.has(canonical) {
		return "any spelling but the canonical one"
	}
	return ""
}

// unreadable reports a value that its tool cannot parse.
func (r *reader) unreadable(at tree.Node, s syntax, code, why, fix string) {
	severity := plan.SeverityError
	if s.has(unimpaired) {
		severity, why = plan.SeverityWarning, why+"; "+s.tool()+" ignores the value"
	}
	r.report(severity, code, describe(at)+": "+why, fix, source(at))
}
