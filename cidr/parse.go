package cidr

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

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
func ParseRange(s string) (r Range, err error) {
	err = strict.readRange(&r, s)
	return r, err
}

// ParseRangeLenient is like [ParseRange] but accepts what
// [ParsePrefixLenient] does.
func ParseRangeLenient(s string) (r Range, err error) {
	err = lenient.readRange(&r, s)
	return r, err
}

// MustParseRange is like [ParseRange] but panics on error. It is for
// constants and tests.
func MustParseRange(s string) Range { return must(ParseRange(s)) }

// ParseRanges parses a list with [ParseRange], keeping its order. Items are
// split at commas, semicolons, and white space that is not next to a dash.
// Empty items are skipped, so blank text gives an empty list, which is not nil.
func ParseRanges(s string) ([]Range, error) { return strict.ranges(s) }

// ParseRangesLenient is like [ParseRanges] but reads each item as
// [ParseRangeLenient] does.
func ParseRangesLenient(s string) ([]Range, error) { return lenient.ranges(s) }

// A strictness is the most severe problem that a parser accepts.
//
// Each parser tries netip first, which is fast and reads nearly all input. The
// scanner reads the rest, and explains a refusal.
type strictness severity

const (
	strict  = strictness(valid)
	lenient = strictness(ambiguous)
)

// isPlain reports whether a is neither mapped nor zoned.
func isPlain(a netip.Addr) bool { return a.Is4() || !a.Is4In6() && a.Zone() == "" }

func (level strictness) prefix(s string) (netip.Prefix, error) {
	if p, err := netip.ParsePrefix(s); err == nil {
		switch a := p.Addr(); {
		case a.Is4():
			if b := a.As4(); binary.BigEndian.Uint32(b[:])<<p.Bits() == 0 { // quicker than Masked
				return p, nil
			}
		case a.Is4In6():
			return level.scannedPrefix(s)
		}
		if masked := p.Masked(); masked == p || level == lenient {
			return masked, nil
		}
	}
	return level.scannedPrefix(s)
}

func (level strictness) scannedPrefix(s string) (netip.Prefix, error) {
	r, err := level.accept(s, scanPrefix(s))
	p, _ := r.Prefix()
	return p, err
}

// readRange leaves r as it is on error.
func (level strictness) readRange(r *Range, s string) error {
	if strings.IndexByte(s, '/') >= 0 {
		p, err := level.prefix(s)
		if err == nil {
			r.setBounds(ipnum.PrefixBounds(p))
		}
		return err
	}
	if dash := strings.IndexByte(s, '-'); dash >= 0 {
		if r.readPlainEnds(s[:dash], s[dash+1:]) {
			return nil
		}
	} else if a, err := netip.ParseAddr(s); err == nil && isPlain(a) {
		n, f := ipnum.FromAddr(a)
		r.setBounds(ipnum.Interval{From: n, To: n}, f)
		return nil
	}
	scanned, err := level.accept(s, scanRange(s))
	if err == nil {
		*r = scanned
	}
	return err
}

// readPlainEnds leaves r as it is, and reports false, unless two plain addresses make a range.
func (r *Range) readPlainEnds(fromText, toText string) bool {
	from, _ := netip.ParseAddr(strings.TrimSpace(fromText)) // setEnds refuses the zero Addr
	to, _ := netip.ParseAddr(strings.TrimSpace(toText))
	return isPlain(from) && isPlain(to) && r.setEnds(from, to)
}

func (level strictness) ranges(s string) ([]Range, error) {
	ranges := make([]Range, 0, min(1+strings.Count(s, ","), len(s)/len("::1,")+1))
	for line := range strings.SplitSeq(s, ";") {
		for rest := range strings.SplitSeq(line, ",") {
			for rest = strings.TrimSpace(rest); rest != ""; {
				var item string
				item, rest = cutItem(rest)
				ranges = append(ranges, Range{})
				if err := level.readRange(&ranges[len(ranges)-1], item); err != nil {
					return nil, err
				}
			}
		}
	}
	return ranges, nil
}

// cutItem cuts s, which is trimmed, at the first white space that is not next to
// a hyphen. What stands for a hyphen counts, so that an error can suggest the whole range.
func cutItem(s string) (item, rest string) {
	const joiners = "-.–—"
	for end := 0; ; end = len(s) - len(rest) {
		space := indexSpace(s[end:])
		if space < 0 {
			return s, ""
		}
		item, rest = s[:end+space], strings.TrimLeftFunc(s[end+space:], unicode.IsSpace)
		before, _ := utf8.DecodeLastRuneInString(item)
		after, _ := utf8.DecodeRuneInString(rest)
		if !strings.ContainsRune(joiners, before) && !strings.ContainsRune(joiners, after) {
			return item, rest
		}
	}
}

// indexSpace is strings.IndexFunc(s, unicode.IsSpace), but quick on printable ASCII.
func indexSpace(s string) int {
	for i := range len(s) {
		if s[i]-'!' > '~'-'!' {
			if c, _ := utf8.DecodeRuneInString(s[i:]); unicode.IsSpace(c) {
				return i
			}
		}
	}
	return -1
}

func (level strictness) dualStack(values []string) (DualStack, error) {
	var pair ipnum.Pair
	for _, value := range values {
		if strings.TrimSpace(value) == "" {
			continue
		}
		for rest, more := value, true; more; { // SplitSeq allocates in Go 1.24
			var item string
			item, rest, more = strings.Cut(rest, ",")
			if strings.TrimSpace(item) == "" {
				return DualStack{}, &ParseError{Input: value, Reason: "an item is empty; remove the extra comma"}
			}
			p, err := level.prefix(item)
			if err != nil {
				return DualStack{}, err
			}
			b := ipnum.BlockOf(p)
			if pair.Has(b.Family) {
				return DualStack{}, &ParseError{Input: strings.Join(values, ","), Reason: repeatedFamily(pair, b)}
			}
			pair = pair.With(b)
		}
	}
	return DualStack(pair), nil
}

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
