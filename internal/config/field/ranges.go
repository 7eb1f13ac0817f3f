package field

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// Ranges reads the string or list at n, and reports what is wrong with it.
func (p *Parser) Ranges(n tree.Node, s Syntax) []plan.Network {
	var networks []plan.Network
	switch {
	case s.Role == plan.RoleNode && s.has(Gateway):
		p.MarkMinor(n)
	case component.Of(s.Component).PodUse != component.CoversNodes: // Stating the range does not show what such a copy is.
		p.MarkRange(n, s.Role)
	}
	for item := range p.CheckSpelling(n).Items() {
		if p.Usable(item) {
			networks = append(networks, p.rangesOfItem(item, n.IsList(), s)...)
		} else if literal, _, ok := strings.Cut(item.Text(), ","+template.Mark); ok && item.IsScalar() && !IsPlaceholder(literal) {
			networks = append(networks, p.rangesOfItem(item.WithText(literal), false, s)...)
		}
	}
	if s.has(OnePerFamily) && (len(networks) > 2 || len(networks) == 2 && !IsDualStack(networks)) {
		p.Report(plan.SeverityError, plan.CodeRefusedValue,
			Describe(n.WithText(RangesText(networks)))+": "+s.title()+" takes at most one range of each IP family",
			"keep one IPv4 range and one IPv6 range at most; a wider range can cover several", networks[len(networks)-1].Source)
	}
	return networks
}

// rangesOfItem stops at the first part that is no range: what follows may not
// be meant as a value at all, and so must not be quoted.
func (p *Parser) rangesOfItem(item tree.Node, inList bool, s Syntax) []plan.Network {
	var networks []plan.Network
	parts := SplitList(item.Text())
	for _, part := range parts {
		if p.isStray(item, part, s) || !p.Keep(PerRange) {
			return networks
		}
		network, ok := p.rangeOf(item.WithText(part), s)
		if !ok {
			return networks
		}
		networks = append(networks, network)
	}
	text, tidy := item.Text(), strings.Join(parts, ",")
	if s.has(Trimmed) {
		text = strings.TrimSpace(text)
	}
	switch {
	case s.has(Commas) && text != tidy:
		p.unreadable(item, s, plan.CodeRefusedValue, s.title()+" takes only a bare comma between ranges, and no spaces", "write "+phrase.Quote(tidy))
	case s.has(OnePerItem) && inList && len(parts) > 1:
		p.Refused(item, s.title()+" takes one range in each item of the list", "give each range an item of its own")
	}
	return networks
}

// isStray reports a part of item that is no attempt at an address, without quoting it.
func (p *Parser) isStray(item tree.Node, part string, s Syntax) bool {
	if part != "-" && phrase.IsAttempt(part) && phrase.Excerpt(part) == part {
		return false
	}
	p.unreadable(item.Unquoted(), s, plan.CodeInvalidValue, "it has text that is no address", "write only addresses here, and check the indentation of the next line")
	return true
}

// spacedDash matches the dash of a range, with any space around it.
var spacedDash = regexp.MustCompile(`\s*-\s*([[:xdigit:]]*[.:])`)

// SplitList splits at commas, semicolons, and space that is not beside the dash of a range.
func SplitList(text string) []string {
	if strings.Contains(text, "-") {
		text = spacedDash.ReplaceAllString(text, "-$1")
	}
	return strings.FieldsFunc(text, func(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) })
}

// rangeOf reads one range.
func (p *Parser) rangeOf(at tree.Node, s Syntax) (plan.Network, bool) {
	text := at.Text()
	parsed, err := parseRange(text, s.has(Spans))
	if bad := new(cidr.ParseError); errors.As(err, &bad) {
		why, _, _ := strings.Cut(bad.Reason, "; ") // Its remedy does not know the field.
		p.unreadable(at, s, plan.CodeInvalidValue, why, suggestion(bad, s))
		return plan.Network{}, false
	}
	network, tidy := s.Network(at, parsed), parsed.String()
	if strings.Contains(text, "-") {
		tidy = parsed.From().String() + "-" + parsed.To().String()
	} else if s.has(BareAddress) && !strings.Contains(text, "/") {
		tidy = parsed.From().String()
	}
	switch fault := spellingFault(text, tidy, parsed, s); {
	case s.Family != 0 && parsed.Family() != s.Family:
		p.Refused(at, fmt.Sprintf("%s takes only %s here", s.title(), s.Family), "move it to the field for "+parsed.Family().String())
	case fault != "":
		p.Refused(at, s.title()+" refuses "+fault, "write "+tidy)
	}
	if text != tidy && !s.has(Gateway) {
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

func suggestion(err *cidr.ParseError, s Syntax) string {
	switch {
	case err.Suggestion != "":
		return "write " + err.Suggestion + ", if that is what is meant"
	case s.has(Spans):
		return "write a CIDR such as 192.0.2.16/28, or a range such as 192.0.2.10-192.0.2.20"
	}
	return "write a CIDR: an address, a slash and a prefix length"
}

// spellingFault names what s refuses in text, from which parsed was read.
func spellingFault(text, tidy string, parsed cidr.Range, s Syntax) string {
	if text == tidy {
		return ""
	}
	ends, _, isPrefix := strings.Cut(text, "/")
	if !isPrefix && !strings.Contains(text, "-") && !s.has(BareAddress) {
		return "an address by itself"
	}
	for end := range strings.SplitSeq(ends, "-") {
		written, err := netip.ParseAddr(end)
		switch {
		case err != nil && s.has(NoZeros):
			return "leading zeros"
		case written.Is4In6() && s.has(NoMapped):
			return "IPv4 written as IPv6"
		case isPrefix && s.has(NoHostBits) && err == nil && written.Unmap() != parsed.From():
			return "host bits"
		}
	}
	if s.has(Canonical) {
		return "any spelling but the canonical one"
	}
	return ""
}

// unreadable reports a value that its tool cannot parse.
func (p *Parser) unreadable(at tree.Node, s Syntax, code, why, fix string) {
	severity := plan.SeverityError
	if s.has(Optional) {
		severity, why = plan.SeverityWarning, why+"; "+s.title()+" ignores the value"
	}
	p.Report(severity, code, Describe(at)+": "+why, fix, Source(at))
}

// Sized gives each network the block length at n.
func (p *Parser) Sized(networks []plan.Network, n tree.Node) []plan.Network {
	bits := map[cidr.Family]int{}
	for i := range networks {
		f := networks[i].Range.Family()
		if _, ok := bits[f]; !ok {
			bits[f] = p.PrefixLength(n, f)
		}
		networks[i].Bits = bits[f]
	}
	return networks
}

// Draining marks the networks as taking no new users, if draining is set.
func Draining(networks []plan.Network, draining bool) []plan.Network {
	for i := range networks {
		networks[i].Draining = draining
	}
	return networks
}

// RangesText returns the ranges as a flag takes them.
func RangesText(networks []plan.Network) string {
	ranges := make([]cidr.Range, len(networks))
	for i, n := range networks {
		ranges[i] = n.Range
	}
	return phrase.Commas(ranges)
}

// HasFamily reports whether a network is of family f.
func HasFamily(networks []plan.Network, f cidr.Family) bool {
	return slices.ContainsFunc(networks, func(n plan.Network) bool { return n.Range.Family() == f })
}

// IsDualStack reports whether the networks have both families.
func IsDualStack(networks []plan.Network) bool {
	return HasFamily(networks, cidr.IPv4) && HasFamily(networks, cidr.IPv6)
}
