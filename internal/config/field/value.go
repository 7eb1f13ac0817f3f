package field

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// Families lists the IP families.
var Families = []cidr.Family{cidr.IPv4, cidr.IPv6}

// Single returns the item of a list of one, and anything else as it is.
func Single(n tree.Node) tree.Node {
	if items := slices.Collect(n.Items()); len(items) == 1 {
		return items[0]
	}
	return n
}

// Number reads a whole number, quoted or not.
func (p *Parser) Number(n tree.Node) (int, bool) {
	if n.IsEmpty() || !p.Usable(Single(n)) {
		return 0, false
	}
	value, err := strconv.ParseInt(n.Text(), 10, 32)
	if err != nil || value < 0 {
		if !phrase.IsAttempt(n.Text()) {
			n = n.Unquoted()
		}
		p.Invalid(n, "not a whole number", "write digits only, with no sign or slash")
		return 0, false
	}
	return int(value), true
}

// PrefixLength reads the length of a block, or returns 0 for none.
func (p *Parser) PrefixLength(n tree.Node, f cidr.Family) int {
	bits, _ := p.Number(p.CheckSpelling(n))
	if bits > f.BitLen() {
		p.Report(plan.SeverityError, plan.CodeNodeMask,
			fmt.Sprintf("%s: longer than an %s address, so no block can be made", Describe(n), f),
			fmt.Sprintf("write a prefix length of at most %d", f.BitLen()), Source(n))
		return 0
	}
	return bits
}

// ParseAddress reads one address as Kubernetes does.
func ParseAddress(text string) (netip.Addr, bool) {
	one, err := cidr.ParseRangeLenient(text)
	return one.From(), err == nil && !strings.ContainsAny(text, "/-")
}

// An Address is an IP address and the place where it is written.
type Address struct {
	netip.Addr
	At tree.Node
}

// Addresses reads a string or list of addresses. It leaves out 0.0.0.0 and ::,
// which ask a tool to find one.
func (p *Parser) Addresses(n tree.Node) []Address {
	var all []Address
	for item := range p.CheckSpelling(n).Items() {
		if !p.Usable(item) {
			continue
		}
		for _, part := range SplitList(item.Text()) {
			if p.isStray(item, part, Syntax{}) || !p.Keep(PerRange) {
				break
			}
			addr, ok := ParseAddress(part)
			if !ok {
				p.Invalid(item.WithText(part), "not an IP address", "write an address by itself, with no prefix length or port")
				break
			}
			if !addr.IsUnspecified() {
				all = append(all, Address{addr, item})
			}
		}
	}
	return all
}

// IsHostName reports whether text is a name rather than an attempt at an address.
// "api.${ZONE}" and "${NAME}.${DOMAIN}" are names, whatever their variables hold.
func IsHostName(text string) bool {
	literal := variable.ReplaceAllString(text, "")
	return !strings.ContainsAny(literal, ":/") && !IsPlaceholder(literal) &&
		(strings.ContainsFunc(literal, unicode.IsLetter) || strings.Contains(literal, ".") && strings.Contains(strings.ToLower(text), "domain"))
}

// ParseVersion returns the zero Version for anything but a 1.x release.
func ParseVersion(text string) proxymode.Version {
	v, err := proxymode.ParseVersion(strings.TrimPrefix(strings.TrimPrefix(text, "stable-"), "latest-"))
	if err != nil || v.Major != 1 {
		return proxymode.Version{}
	}
	return v
}

// SplitImage returns the repository and the tag of a container image.
func SplitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if i := strings.LastIndex(image, ":"); i > strings.LastIndex(image, "/") {
		return image[:i], image[i+1:]
	}
	return image, ""
}

// ImageTag returns the tag of the image at n, in its place.
func ImageTag(n tree.Node) tree.Node {
	_, tag := SplitImage(n.Text())
	return n.WithText(tag)
}

// NodeAddresses reads a list of typed addresses, internal ones first. key names the address in an item.
func (p *Parser) NodeAddresses(list tree.Node, key string) []netip.Addr {
	var all []netip.Addr
	for _, wanted := range []string{"InternalIP", "ExternalIP"} {
		for item := range p.CheckSpelling(list).Items() {
			if !strings.EqualFold(item.Get("type").Text(), wanted) {
				continue
			}
			p.MarkMinor(item.Get(key))
			for _, a := range p.Addresses(item.Get(key)) {
				all = append(all, a.Addr)
			}
		}
	}
	return distinct.Values(all)
}
