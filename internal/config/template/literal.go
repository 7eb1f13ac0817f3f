package template

import (
	"regexp"
	"slices"
	"strings"
)

// A Text is the literal part of a template.
type Text struct {
	YAML    string
	Partial bool   // it has a block, or an expression that may print more than one value
	Defined string // the text of its macros and named templates, which may be printed anywhere
	// Continued has, by the line of a key, an insertion below that may add to the key's
	// value, since what it prints may have any indentation.
	Continued   map[int]string
	conditional map[int]bool
}

// IsConditional reports whether a line, counted from 1, begins in a conditional or a loop.
func (t Text) IsConditional(line int) bool { return t.conditional[line] }

// Literal returns the literal part of text, or false if its blocks are not balanced.
func Literal(text string) (Text, bool) {
	lines, defined, ok := scan(text)
	if !ok {
		return Text{}, false
	}
	t := Text{Defined: defined, Continued: map[int]string{}, conditional: map[int]bool{}}
	texts, next := make([]string, len(lines)), nextContent(lines)
	var above []string // the last line with content, and those that it is within
	var keys []int     // the lines of the open keys whose values are below them
	for i, l := range lines {
		switch {
		case isBlank(l.text):
			texts[i] = l.text
			continue
		case insertion.MatchString(l.text):
			placeholder := strings.TrimSpace(l.text)
			l.text, t.Partial = inserted(l, above, next[i]), true
			for _, key := range keys {
				if !l.placed && closes(l.text, texts[key]) {
					t.Continued[key+1] = placeholder
				}
			}
		case l.conditional:
			l.text, t.Partial = masked(l.text, above), true
		}
		if m := insertionAfterKey.FindStringSubmatch(l.text); m != nil && l.indent > 0 && indentOf(next[i]) >= l.indent {
			l.text = m[1] // It only adds to the lines below.
		}
		texts[i], t.conditional[i+1] = l.text, l.conditional
		above = slices.DeleteFunc(above, func(text string) bool { return indentOf(text) >= indentOf(l.text) })
		above = append(above, l.text)
		keys = slices.DeleteFunc(keys, func(key int) bool { return closes(l.text, texts[key]) })
		if noValue.MatchString(entry.FindStringSubmatch(l.text)[3]) {
			keys = append(keys, i)
		}
	}
	t.YAML = strings.Join(texts, "\n")
	t.Partial = t.Partial || strings.Contains(t.YAML, Conditional)
	return t, true
}

var (
	// insertion matches a line that has only expressions, which may print any YAML.
	insertion         = regexp.MustCompile(`^\s*(\$?‹[^›]*›\s*)+$`)
	insertionAfterKey = regexp.MustCompile(`^(.*:)\s*‹[^›]*›\s*$`)
	// entry splits a line into its indentation and dashes, its key with the colon, and its value.
	entry = regexp.MustCompile(`^(\s*(?:-(?: +|$))*)((?:"[^"]*"|'[^']*') *:\s*|[^\s"'{\[]+ *:(?:\s+|$))?(.*)$`)
	// noValue matches what may follow a key whose value is on the lines below.
	noValue = regexp.MustCompile(`^([|>&]\S*)?\s*(#.*)?$`)
	// flowWord matches a scalar, or a key with its colon, between the punctuation of JSON or of YAML's flow style.
	flowWord = regexp.MustCompile(`("[^"]*"|'[^']*') *:?|[^\s,\[\]{}"']+`)
	// flag matches one up to its value.
	flag = regexp.MustCompile(`^["']?((?:[\w.-]+=)+|--[\w-]+)`)
)

func indentOf(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }

func isBlank(text string) bool {
	content := strings.TrimSpace(text)
	return content == "" || content[0] == '#'
}

func isItem(text string) bool { return strings.HasPrefix(strings.TrimSpace(text)+" ", "- ") }

// closes reports whether a line ends the value of the key on an earlier line.
func closes(text, key string) bool {
	column := len(entry.FindStringSubmatch(key)[1])
	return indentOf(text) < column || indentOf(text) == column && !isItem(text)
}

// nextContent returns, for each line, the next that is no blank, comment or insertion.
func nextContent(lines []line) []string {
	next := make([]string, len(lines))
	for i := len(lines) - 1; i > 0; i-- {
		next[i-1] = lines[i].text
		if isBlank(lines[i].text) || insertion.MatchString(lines[i].text) {
			next[i-1] = next[i]
		}
	}
	return next
}

// masked returns a line of a block with a placeholder for its value. It keeps the
// name of a flag, and the values that only say what an object or an item is.
func masked(text string, above []string) string {
	parts := entry.FindStringSubmatch(text)
	start, key, value := parts[1]+parts[2], strings.Trim(parts[2], `"': `), parts[3]
	inCNI := len(above) > 0 && strings.HasPrefix(strings.TrimSpace(above[len(above)-1]), "cni") // Its name is a setting.
	if noValue.MatchString(value) || strings.HasPrefix(text, "---") {
		return text
	}
	if slices.Contains([]string{"apiVersion", "kind", "op", "path"}, key) || key == "name" && !inCNI {
		return text
	}
	if !strings.ContainsAny(value[:1], "[]{}") && !strings.HasSuffix(value, ",") {
		return start + maskedScalar(value)
	}
	return start + flowWord.ReplaceAllStringFunc(value, func(word string) string {
		if strings.HasSuffix(word, ":") && !strings.HasSuffix(word, "::") {
			return word + " "
		}
		return maskedScalar(word)
	})
}

func maskedScalar(text string) string {
	if m := flag.FindStringSubmatch(text); m != nil {
		return strings.TrimSuffix(m[1], "=") + "=" + Conditional
	}
	return Conditional
}

// inserted returns an insertion as what it has to be in its place: the value of the key
// above it, or one more item or key beside some other line.
func inserted(l line, above []string, next string) string {
	placeholder, indent := strings.TrimSpace(l.text), max(l.indent, indentOf(l.text))
	beside := next
	if len(above) > 0 && !strings.HasPrefix(above[len(above)-1], "---") {
		last := above[len(above)-1]
		parts := entry.FindStringSubmatch(last)
		column := len(parts[1])
		switch hasLinesBelow := indentOf(next) > column || indentOf(next) == column && isItem(next); {
		case !noValue.MatchString(parts[3]):
			beside = lineAt(above, max(indent, indentOf(next)))
		case !hasLinesBelow:
			return strings.Repeat(" ", column+2) + placeholder
		}
	}
	if isItem(beside) {
		return strings.Repeat(" ", indentOf(beside)) + "- " + placeholder
	}
	return strings.Repeat(" ", indentOf(beside)) + placeholder + ": " + placeholder
}

// lineAt returns the innermost of the open lines that begins at or before a column.
// Of "- key: value", that may be the part after the dash.
func lineAt(open []string, column int) string {
	for _, text := range slices.Backward(open) {
		if parts := entry.FindStringSubmatch(text); parts[2] != "" && len(parts[1]) <= column {
			return strings.Repeat(" ", len(parts[1])) + parts[2]
		}
		if indentOf(text) <= column {
			return text
		}
	}
	return open[0]
}
