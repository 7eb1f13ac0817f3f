package tree

import (
	"strings"
	"unicode"
)

// A misspelling is what a mapping has in place of a key that was asked for.
type misspelling struct {
	written Node
	key     string
}

// Misspelled returns, for a missing node, the value under a near miss of the key
// at which the path to n ends, and that key. If there is none, the value is empty.
func (n Node) Misspelled() (written Node, key string) {
	if n.misspelling == nil {
		return Node{}, ""
	}
	return n.misspelling.written, n.misspelling.key
}

// NearMiss reports whether written is word with one slip: in case and punctuation, in
// the plural, or with a letter added, dropped, changed or swapped with the next. Words
// whose digits differ, as ipv4 and ipv6 do, are different words.
func NearMiss(written, word string) bool {
	const lower = 0x20
	if n, m := len(written), len(word); n == 0 || m == 0 || n > m+3 || m > n+3 || written == word ||
		written[0]|lower != word[0]|lower && written[n-1]|lower != word[m-1]|lower {
		return false // Most keys end here, with nothing allocated.
	}
	a, b := Letters(written), Letters(word)
	if a == b || len(b) < 4 {
		return a == b
	}
	if a+"es" == b || a == b+"es" {
		return true
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return (len(a) <= 1 && len(b) <= 1 || swapped) && !strings.ContainsAny(a+b, "0123456789")
}

// Letters returns the letters and digits of text, in lower case.
func Letters(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, text)
}
