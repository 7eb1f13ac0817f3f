// Package phrase builds the parts of messages that several packages share:
// counts, lists, and users' text made safe to print.
package phrase

import (
	"regexp"
	"strconv"
	"strings"
)

// Count returns "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// And returns "a, b and c".
func And(parts []string) string {
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " and " + parts[len(parts)-1]
}

// maxNamed is how many members of a group a message names.
const maxNamed = 3

// Named returns the members that [List] names.
func Named[T any](members []T) []T { return members[:min(len(members), maxNamed)] }

// List names the first few members and counts the rest: "a, b, c and 2 more".
func List[T any](members []T, text func(T) string) string {
	var parts []string
	for _, m := range Named(members) {
		parts = append(parts, text(m))
	}
	if rest := len(members) - len(parts); rest > 0 {
		parts = append(parts, strconv.Itoa(rest)+" more")
	}
	return And(parts)
}

// Commas returns values as a flag takes them: "a,b".
func Commas[T interface{ String() string }](values []T) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = v.String()
	}
	return strings.Join(parts, ",")
}

// Printable returns s, quoted if a terminal would not show it as it is.
func Printable(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r == '\uFFFD' || !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord returns s as one word of a command line.
func ShellWord(s string) string {
	if shellSafe.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
