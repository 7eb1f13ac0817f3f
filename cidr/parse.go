package cidr

import (
	"net/netip"
	"strings"
	"unicode"

	"example.com/cidrplan/internal/ipnum"
)

// ParsePrefix parses a CIDR from configuration, such as "10.32.0.0/14". It
// refuses host bits, leading zeros, IPv4-mapped IPv6 and zones. Any error is
// a [*ParseError].
func ParsePrefix(s string) (netip.Prefix, error) { return strict.prefix(s) }

// ParsePrefixLenient parses a CIDR from a stored object as Kubernetes does:
// "10.033.0.0/014" is 10.32.0.0/14, and "::ffff:192.0.2.0/120" is
// 192.0.2.0/24. It refuses zones, and a mapped address with a length below
// 96, which is neither family's. Any error is a [*ParseError].
func ParsePrefixLenient(s string) (netip.Prefix, error) { return lenient.prefix(s) }

// ParseRange parses a CIDR ("10.0.0.0/24"), two addresses around a dash
// ("10.0.0.5 - 10.0.0.9") or one address ("10.0.0.5"). It refuses what
// [ParsePrefix] does. Any error is a [*ParseError].
func ParseRange(s string) (Range, error) { return strict.accept(s, readRange(s)) }

// ParseRangeLenient is like [ParseRange] but accepts what
// [ParsePrefixLenient] does.
func ParseRangeLenient(s string) (Range, error) { return lenient.accept(s, readRange(s)) }

// MustParseRange is like [ParseRange] but panics on error. It is for
// constants and tests.
func MustParseRange(s string) Range { return must(ParseRange(s)) }

// ParseRanges parses a list with [ParseRange], keeping its order. Items are
// split at commas, semicolons, and white space that is not beside a dash.
// Empty items are passed over, so blank text gives nil.
func ParseRanges(s string) ([]Range, error) {
	var ranges []Range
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

// splitAtSpace splits s at white space that is not beside a dash.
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

// A tolerance is the worst grade of text that a parser accepts.
type tolerance grade

const (
	strict  = tolerance(clean)
	lenient = tolerance(ambiguous)
)

// accept turns a reading of input into a parser's result.
func (t tolerance) accept(input string, r reading) (Range, error) {
	if r.grade <= grade(t) {
		return r.meant, nil
	}
	err := &ParseError{Input: input, Reason: r.reason}
	if r.meant.IsValid() {
		err.Suggestion = r.meant.String()
	}
	return Range{}, err
}

func (t tolerance) prefix(s string) (netip.Prefix, error) {
	r, err := t.accept(s, readPrefix(s))
	p, _ := r.Prefix()
	return p, err
}

func (t tolerance) dualStack(values []string) (DualStack, error) {
	var pair ipnum.Pair
	for _, value := range values {
		if strings.TrimSpace(value) == "" {
			continue
		}
		for item := range strings.SplitSeq(value, ",") {
			if strings.TrimSpace(item) == "" {
				return DualStack{}, &ParseError{Input: value, Reason: "an item is empty; remove the extra comma"}
			}
			r, err := t.accept(item, readPrefix(item))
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
