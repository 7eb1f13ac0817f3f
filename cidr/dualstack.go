package cidr

import (
	"net/netip"

	"example.com/cidrplan/internal/ipnum"
)

// +kubebuilder:validation:Type=string

// DualStack is at most one prefix of each family, the primary one first: a
// node's pod CIDRs, or the value of --cluster-cidr.
//
// A DualStack is immutable and comparable, so it can be a map key. Order
// matters: the same prefixes with a different primary are not equal. The zero value is empty.
type DualStack ipnum.Pair

// NewDualStack returns the prefixes as a DualStack, in the order given. It
// fails with [ErrInvalid] if one is invalid or two are of one family.
func NewDualStack(prefixes ...netip.Prefix) (DualStack, error) {
	var pair ipnum.Pair
	for i, p := range prefixes {
		b := ipnum.BlockOf(p)
		if !b.IsValid() {
			return DualStack{}, invalidf("prefix %d of %d %s", i+1, len(prefixes), ipnum.WhyInvalid(p))
		}
		if pair.Has(b.Family) {
			return DualStack{}, invalidf("%s", repeatedFamily(pair, b))
		}
		pair = pair.With(b)
	}
	return DualStack(pair), nil
}

// DualStackOfAddrs is like [NewDualStack] for single addresses, such as those
// of a load balancer: each becomes a /32 or a /128.
func DualStackOfAddrs(addrs ...netip.Addr) (DualStack, error) {
	prefixes := make([]netip.Prefix, 0, 2) // on the stack
	for _, a := range addrs {
		prefixes = append(prefixes, PrefixOfAddr(a))
	}
	return NewDualStack(prefixes...)
}

func repeatedFamily(pair ipnum.Pair, b ipnum.Block) string {
	return pair.Get(b.Family).Prefix().String() + " and " + b.Prefix().String() +
		" are both " + Family(b.Family).String() + "; give at most one prefix of each family"
}

// ParseDualStack parses prefixes as [ParsePrefix] does, from one value with a
// comma ("a,b") or from several ("a", "b"). Blank values are skipped, so
// no prefixes at all give the zero DualStack. Any error is a [*ParseError].
func ParseDualStack(values ...string) (DualStack, error) { return strict.dualStack(values) }

// ParseDualStackLenient is like [ParseDualStack] but reads each prefix as
// [ParsePrefixLenient] does. Use it for a node's spec.podCIDRs.
func ParseDualStackLenient(values ...string) (DualStack, error) { return lenient.dualStack(values) }

// MustParseDualStack is like [ParseDualStack] but panics on error. It is for
// constants and tests.
func MustParseDualStack(values ...string) DualStack { return must(ParseDualStack(values...)) }

func (d DualStack) pair() ipnum.Pair { return ipnum.Pair(d) }

func (d DualStack) len() (n int) {
	for range d.pair().All {
		n++
	}
	return n
}

// IsZero reports whether d is empty.
func (d DualStack) IsZero() bool { return d.pair().IsZero() }

// Equal reports whether d == o. It is for packages such as go-cmp.
func (d DualStack) Equal(o DualStack) bool { return d == o }

// Primary returns the first prefix, or the zero Prefix if d is empty.
func (d DualStack) Primary() netip.Prefix { return d.pair().First().Prefix() }

// Get returns the prefix of family f, if d has one.
func (d DualStack) Get(f Family) (netip.Prefix, bool) {
	if f > IPv6 { // the conversion would keep only its low byte
		return netip.Prefix{}, false
	}
	b := d.pair().Get(ipnum.Family(f))
	return b.Prefix(), b.IsValid()
}

// Prefixes returns the prefixes, the primary first; nil if d is empty.
func (d DualStack) Prefixes() []netip.Prefix {
	if d.IsZero() {
		return nil
	}
	prefixes := make([]netip.Prefix, 0, d.len())
	for b := range d.pair().All {
		prefixes = append(prefixes, b.Prefix())
	}
	return prefixes
}

// Ranges returns the prefixes as ranges, the primary first. It is never nil.
// With it, what one allocator grants can be the pool of another.
func (d DualStack) Ranges() []Range {
	ranges := make([]Range, 0, d.len())
	for b := range d.pair().All {
		ranges = append(ranges, Range{})
		ranges[len(ranges)-1].setBounds(b.Interval(), b.Family)
	}
	return ranges
}

// Strings returns the prefixes as a node's spec.podCIDRs takes them; nil if d
// is empty.
func (d DualStack) Strings() []string {
	if d.IsZero() {
		return nil
	}
	texts := make([]string, 0, d.len())
	for b := range d.pair().All {
		texts = append(texts, string(b.Prefix().AppendTo(make([]byte, 0, maxTextLen))))
	}
	return texts
}

// String returns the prefixes joined by a comma, as --cluster-cidr takes
// them; "" if d is empty.
func (d DualStack) String() string { return string(d.appendTo(make([]byte, 0, maxTextLen))) }
