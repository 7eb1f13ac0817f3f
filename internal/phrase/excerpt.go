package phrase

import (
	"regexp"
	"strconv"
	"strings"
)

// maxQuoted is how many bytes of a value a message shows.
const maxQuoted = 120

// Quote quotes the start of the [Excerpt] of a value from a config file.
func Quote(value string) string {
	shown := Excerpt(value)
	if len(shown) > maxQuoted {
		shown = shown[:maxQuoted] + "..."
	}
	return strconv.Quote(shown)
}

var (
	// userInfo matches the user and password of a URL, with or without its scheme.
	userInfo = regexp.MustCompile(`^(\s*\w+://)?[^@\s]\S*@`)
	// firstWord has neither the value in "name=value" nor the path of a URL, and of a
	// template's expression only a plain name.
	firstWord = regexp.MustCompile(`^\s*(?:\w+://(?:\{\{ *[\w.]+ *\}\}|[^\s/?#=])*|(?:\{\{ *[\w.]+ *\}\}|=(?:true|false)\b|[^\s=?&;#])*)`)
	// beforeSecret matches, as its first group that is set, the part of a word that comes before
	// a variable's default, a URL's password that no "@" ends, or the path after a port.
	beforeSecret = regexp.MustCompile(`^(.*?\$\{\w+:?[-+])|^(\s*\w+://[^/:\[@]*:)\d*[^\d/$\{<]|^((?:[^:/]+|\[.*\]):\d+)/`)
	// nextAddress matches a separator, and what seems to be meant as an address or a range.
	nextAddress = regexp.MustCompile(`^[\s,;-]+(?:\d+\.\d+\.[\d.]*|[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:.]*)(?:/\d+)?`)
)

// Excerpt returns what may be shown of a value from a config file: its first word, and
// any addresses that follow it. "..." stands for the rest, which can be a secret: YAML
// joins a line that is indented too far to the one above, as it does after a stray quote.
func Excerpt(value string) string {
	if !strings.ContainsFunc(value, func(c rune) bool { return c <= ' ' || strings.ContainsRune("@=?&;/$#,", c) }) {
		return value
	}
	value = userInfo.ReplaceAllString(value, "$1...@")
	end := len(firstWord.FindString(value))
	if groups := beforeSecret.FindStringSubmatch(value[:end]); groups != nil {
		return strings.Join(groups[1:], "") + "..."
	}
	if IsAttempt(value) { // What follows a comma has to be an address too, or a placeholder.
		at := -1
		for part := range strings.SplitSeq(value[:end], ",") {
			if at >= 0 && !IsAttempt(part) && !strings.ContainsAny(part[:1], "${<") {
				return value[:at] + "..."
			}
			at += len(part) + 1
		}
	}
	for {
		next := end + len(nextAddress.FindString(value[end:]))
		if next == end || next < len(value) && !strings.ContainsRune(" \t\r\n,;-", rune(value[next])) {
			break
		}
		end = next
	}
	if strings.Trim(value[end:], " \t\r\n,;") == "" {
		return value
	}
	return value[:end] + "..."
}

// addressStart matches the start of what is meant as an address, or is blank.
var addressStart = regexp.MustCompile(`^[^\pL\d]{0,4}(\d+[.,/]|[[:xdigit:]]{0,4}:[[:xdigit:]]{0,4}[:/]|\d{0,3}$)`)

// IsAttempt reports whether value makes an attempt to be an address or a prefix length. In a
// field that takes one, anything else is not shown: it may be a secret that slipped a line.
func IsAttempt(value string) bool { return addressStart.MatchString(value) }

// Name is like [Excerpt] for the name of an object, which keeps its spaces if it is all plain words.
func Name(name string) string {
	if strings.ContainsAny(name, "\n:@={") {
		return Excerpt(name)
	}
	return name
}
