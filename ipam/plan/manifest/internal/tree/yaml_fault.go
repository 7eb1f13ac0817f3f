package tree

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const noAnchor = "an alias has no anchor in this document"

// yamlError rewords the parser's error. Its texts are constants, but for the
// one that names an anchor: that may be a password that begins with "*".
func yamlError(p piece, err error) *Fault {
	problem, line := strings.TrimPrefix(err.Error(), "yaml: "), p.line
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		var number string
		number, problem, _ = strings.Cut(rest, ": ")
		n, _ := strconv.Atoi(number)
		line += n - 1
		if countsFromZero(problem) {
			line++
		}
	}
	remedy := "mend the syntax at or below this line"
	switch at, stray, cure := strayCharacter(p, line); {
	case strings.HasPrefix(problem, "exceeded max depth"):
		return tooDeep(line)
	case strings.HasPrefix(problem, "unknown anchor"):
		problem, remedy = noAnchor, `define it first, or quote a value that begins with "*"`
	case !utf8.Valid(p.text):
		problem, remedy = "the text is neither UTF-8 nor UTF-16", "save it as UTF-8"
	case stray != "":
		line, problem, remedy = at, stray, cure
	case bytes.Contains(p.text, []byte("{{")), bytes.Contains(p.text, []byte("{%")), bytes.Contains(p.text, []byte("${")):
		remedy = "if this is a template, render it first"
	}
	return &Fault{Line: line, Reason: "not valid YAML: " + problem + "; " + remedy}
}

// strayCharacter looks just above the parser's line for what editors and web
// pages put into a file, and the parser does not name.
func strayCharacter(p piece, near int) (line int, problem, remedy string) {
	const reach = 2
	line = p.line
	for text := range bytes.Lines(p.text) {
		switch content := bytes.TrimLeft(text, " "); {
		case line < near-reach || isBlank(text):
		case line > near+1:
			return 0, "", ""
		case content[0] == '\t':
			return line, "a tab is used to indent", "indent with spaces"
		case bytes.HasPrefix(content, []byte("```")):
			return line, "a Markdown fence", "remove the line"
		case bytes.HasPrefix(content, []byte("//")):
			return line, `a comment begins with "//"`, "remove the line"
		case bytes.Contains(content, []byte("\u00a0")):
			return line, "a no-break space (U+00A0)", "replace it with a plain space"
		}
		line++
	}
	return 0, "", ""
}

// countsFromZero tells the problems of the parser proper from its scanner's,
// whose lines count from one.
func countsFromZero(problem string) bool {
	expected, _ := strings.CutPrefix(problem, "did not find expected ")
	return slices.Contains([]string{"key", "node content", "'-' indicator", "',' or ']'", "',' or '}'", "<document start>"}, expected)
}
