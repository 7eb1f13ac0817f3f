package manifest

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// usable reports whether n is a scalar that is not a placeholder, and reports a
// finding if it is something else.
func (r *reader) usable(n tree.Node) bool {
	switch {
	case !n.Exists():
	case !n.IsScalar():
		r.invalid(n, "a list or mapping stands where one value belongs", "write the value by itself; check the indentation, and for a space after a colon")
	case isPlaceholder(n.Text()):
		r.report(plan.SeverityWarning, codeUnresolvedValue, describe(n)+": a placeholder, so it was not judged",
			"render the template, or fill in the value, and check again", source(n))
	default:
		return true
	}
	return false
}

// isPlaceholder tells what shells, Helm, Jinja, sed scripts, SOPS and redactors
// leave where a value belongs.
func isPlaceholder(text string) bool {
	for _, mark := range []string{"$", "{{", "{%", "%{", "***", "ENC[", "__"} {
		if strings.Contains(text, mark) {
			return true
		}
	}
	enclosed := strings.Contains(text, "<") && strings.Contains(text, ">") || strings.Count(text, "@") > 1 || strings.Count(text, "%") > 1
	shouted := strings.Contains(text, "_") && text == strings.ToUpper(text)
	return enclosed || shouted
}

// isEmpty reports whether n is missing, null, "", or a list of such.
func isEmpty(n tree.Node) bool {
	for item := range n.Items() {
		if !item.IsScalar() || item.Text() != "" {
			return false
		}
	}
	return true
}

// hasAny reports whether n has one of the keys.
func hasAny(n tree.Node, keys ...string) bool {
	for _, key := range keys {
		if n.Get(key).Exists() {
			return true
		}
	}
	return false
}

// hasOnly reports whether n has no keys but these.
func hasOnly(n tree.Node, keys ...string) bool {
	for key := range n.Entries() {
		if !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}

// single returns the item of a list of one, and anything else as it is.
func single(n tree.Node) tree.Node {
	if items := slices.Collect(n.Items()); len(items) == 1 {
		return items[0]
	}
	return n
}

// texts returns the scalars of a list as they are written.
func texts(n tree.Node) []string {
	var all []string
	for item := range n.Items() {
		all = append(all, item.Text())
	}
	return all
}

// number reads a whole number, quoted or not.
func (r *reader) number(n tree.Node) (int, bool) {
	if isEmpty(n) || !r.usable(single(n)) {
		return 0, false
	}
	value, err := strconv.ParseInt(n.Text(), 10, 32)
	if err != nil || value < 0 {
		r.invalid(n, "not a whole number", "write digits only, with no sign or slash")
		return 0, false
	}
	return int(value), true
}

// prefixLength reads the length of a block, or returns 0 for none.
func (r *reader) prefixLength(n tree.Node, f cidr.Family) int {
	bits, _ := r.number(n)
	if bits > f.BitLen() {
		r.report(plan.SeverityError, plan.CodeNodeMask,
			fmt.Sprintf("%s: longer than an %s address, so no block can be made", describe(n), f),
			fmt.Sprintf("write a prefix length of at most %d", f.BitLen()), source(n))
		return 0
	}
	return bits
}

// sized gives each network the block length at n.
func (r *reader) sized(networks []plan.Network, n tree.Node) []plan.Network {
	bits := map[cidr.Family]int{}
	for i := range networks {
		f := networks[i].Range.Family()
		if _, ok := bits[f]; !ok {
			bits[f] = r.prefixLength(n, f)
		}
		networks[i].Bits = bits[f]
	}
	return networks
}

// parseAddress reads one address as Kubernetes does.
func parseAddress(text string) (netip.Addr, bool) {
	one, err := cidr.ParseRangeLenient(text)
	return one.From(), err == nil && !strings.ContainsAny(text, "/-")
}

// An address is an IP address and the place where it is written.
type address struct {
	netip.Addr
	at tree.Node
}

// addresses reads a string or list of addresses. It leaves out 0.0.0.0 and ::,
// which ask a tool to find one.
func (r *reader) addresses(n tree.Node) []address {
	var all []address
	for item := range n.Items() {
		if !r.usable(item) {
			continue
		}
		for _, part := range splitList(item.Text()) {
			addr, ok := parseAddress(part)
			if !ok {
				r.invalid(item.WithText(part), "not an IP address", "write an address by itself, with no prefix length or port")
				break
			}
			if !addr.IsUnspecified() {
				all = append(all, address{addr, item})
			}
		}
	}
	return all
}

// addAddresses adds a network like the given one for each address at n.
func (r *reader) addAddresses(n tree.Node, like plan.Network) {
	for _, a := range r.addresses(n) {
		like.Range, like.Source = cidr.RangeFrom(a.Addr, a.Addr), source(a.at)
		r.add(like)
	}
}

// isHostName tells a name from an attempt at an address.
func isHostName(text string) bool {
	return !strings.ContainsAny(text, ":/") && strings.ContainsFunc(text, unicode.IsLetter) && !isPlaceholder(text)
}
