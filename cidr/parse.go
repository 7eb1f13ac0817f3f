package cidr

import (
	"net/netip"
	"strings"
	"unicode"

	"example.com/cidrplan/internal/ipnum"
)

// ParsePrefix parses a CIDR from configuration, such as "10.32.0.0/14". It
// rejects host bits, leading zeros, IPv4-mapped IPv6 and zones. Any error is
// a [*ParseError].
func ParsePrefix(s string) (netip.Prefix, error) { return strict.prefix(s) }

// ParsePrefixLenient parses a CIDR from a stored object as Kubernetes does:
// "10.033.0.0/014" is 10.32.0.0/14, and "::ffff:192.0.2.0/120" is
// 192.0.2.0/24. It rejects zones, and a mapped address with a length below
// 96, which is neither IPv4 nor IPv6. Any error is a [*ParseError].
func ParsePrefixLenient(s string) (netip.Prefix, error) { return lenient.prefix(s) }

// ParseRange parses a CIDR ("10.0.0.0/24"), two addresses around a dash
// ("10.0.0.5 - 10.0.0.9") or one address ("10.0.0.5"). It rejects what
// [ParsePrefix] does. Any error is a [*ParseError].
func ParseRange(s string) (Range, error) { return strict.accept(s, scanRange(s)) }

// ParseRangeLenient is like [ParseRange] but accepts what
// [ParsePrefixLenient] does.
func ParseRangeLenient(s string) (Range, error) { return lenient.accept(s, scanRange(s)) }

// MustParseRange is like [ParseRange] but panics on error. It is for
// constants and tests.
func MustParseRange(s string) Range { return must(ParseRange(s)) }

// ParseRanges parses a list with [ParseRange], keeping its order. Items are
// split at commas, semicolons, and white space that is not next to a dash.
// Empty items are skipped, so blank text gives an empty list, which is not nil.
func ParseRanges(s string) ([]Range, error) {
	ranges := []Range{}
	for part := range strings.FieldsFuncSeq(s, func(c rune) bool { return c == ',' || c == ';' }) {
		for _, item := range splitAtSpace(part) {
			r, err := ParseRange(item)
			if err != nil {
				return nil, err
			}
			ranges = append(ranges, r)
		}
	}
	return ranges, nil
}

// splitAtSpace splits s at white space that is not next to a dash.
func splitAtSpace(s string) []string {
	var items []string
	s = strings.TrimSpace(s)
	start, spaced, previous := 0, false, rune(0)
	for i, c := range s {
		if unicode.IsSpace(c) {
			spaced = true
			continue
		}
		if spaced && c != '-' && previous != '-' {
			items = append(items, strings.TrimSpace(s[start:i]))
			start = i
		}
		spaced, previous = false, c
	}
	if s != "" {
		items = append(items, s[start:])
	}
	return items
}

// A strictness is the most severe problem that a parser accepts.
type strictness severity

const (
	strict  = strictness(valid)
	lenient = strictness(ambiguous)
)

// accept turns the scan of input into a parser's result.
func (level strictness) accept(input string, r scanResult) (Range, error) {
	if r.severity <= severity(level) {
		return r.value, nil
	}
	err := &ParseError{Input: input, Reason: r.reason}
	if r.value.IsValid() {
		err.Suggestion = r.value.String()
	}
	return Range{}, err
}

func (level strictness) prefix(s string) (netip.Prefix, error) {
	r, err := level.accept(s, scanPrefix(s))
	p, _ := r.Prefix()
	return p, err
}

func (level strictness) dualStack(values []string) (DualStack, error) {
	var pair ipnum.Pair
	for _, value := range values {
		if strings.TrimSpace(value) == "" {
			continue
		}
		for item := range strings.SplitSeq(value, ",") {
			if strings.TrimSpace(item) == "" {
				return DualStack{}, &ParseError{Input: value, Reason: "an item is empty; remove the extra comma"}
			}
			r, err := level.accept(item, scanPrefix(item))
			if err != nil {
				return DualStack{}, err
			}
			b := r.span().Hull()
			if pair.Has(b.Family) {
				return DualStack{}, &ParseError{Input: strings.Join(values, ","), Reason: repeatedFamily(pair, b)}
			}
			pair = pair.With(b)
		}
	}
	return DualStack(pair), nil
}
