// Package template finds what is plainly there in a template of Jinja, Go or Terraform.
// It evaluates nothing. [Literal] leaves YAML with the template's own lines, in which a
// placeholder stands for each expression, and for each value in a conditional or a loop:
//
//	podSubnet: {{ net }}/16           podSubnet: ‹net›/16
//	{% if custom %}
//	serviceSubnet: 10.96.0.0/12       serviceSubnet: ‹if›
//	{% endif %}
//
// The keys in a block stay, so a reader finds them unknown, and not missing.
package template

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Mark begins each placeholder. Unlike "{", it can begin a plain scalar.
const Mark = "‹"

// Conditional stands for a value in a conditional or a loop.
const Conditional = Mark + "if›"

// AsWritten returns text with its placeholders in a syntax that users know.
func AsWritten(text string) string {
	text = shellVariable.ReplaceAllString(text, "$${$1}")
	return asJinja.Replace(text)
}

var (
	shellVariable = regexp.MustCompile(`\$‹([^›]*)›`)
	asJinja       = strings.NewReplacer(Mark, "{{ ", "›", " }}")
	lineBreaks    = strings.NewReplacer("\r\n", "\n", "\r", "\n") // those of YAML
)

// A delimiter is a pair that encloses a tag.
type delimiter struct{ open, close string }

// delimiters are those of Jinja, Go, Terraform, shells and makejinja.
var delimiters = []delimiter{{"{{", "}}"}, {"{%", "%}"}, {"{#", "#}"}, {"${{", "}}"}, {"${", "}"}, {"%{", "}"}, {"#%", "%#"}, {"#{ ", "}#"}}

// MayBe is a quick test for any engine's syntax.
func MayBe(text []byte) bool {
	return slices.ContainsFunc(delimiters, func(d delimiter) bool { return bytes.Contains(text, []byte(d.open)) })
}

// A line is one of the template's, without its tags.
type line struct {
	text        string
	conditional bool // it begins in a block
	indent      int  // of what its expression prints, if a filter sets that
	placed      bool // its expression prints at a known column
}

// A scanner takes the tags out of a template.
type scanner struct {
	lines  []line
	unused []byte // the text of the definitions
	text   []byte // of the line that is being written
	line   line
	owed   int // the line breaks within its tags
	depth  int // of the open blocks
	hidden int // the depth of an open definition, which prints nothing, or 0
}

// scan returns the lines of text and the text of its definitions, or false if its blocks are not balanced.
func scan(text string) (_ []line, defined string, balanced bool) {
	text = lineBreaks.Replace(text)
	var s scanner
	usable := slices.Clone(delimiters)
	for start := 0; start < len(text) && s.depth >= 0; start++ {
		i := slices.IndexFunc(usable, func(d delimiter) bool { return strings.HasPrefix(text[start:], d.open) })
		if i < 0 {
			continue
		}
		d := usable[i]
		body, rest, closed := d.cut(text[start+len(d.open):])
		if !closed {
			usable = slices.Delete(usable, i, i+1) // None further on is closed either.
			continue
		}
		s.write(text[:start])
		s.tag(d, body)
		text, start = rest, -1
	}
	s.write(text + "\n")
	return s.lines, string(s.unused), s.depth == 0
}

// cut splits text at the end of the tag that it is in. Single braces nest.
func (d delimiter) cut(text string) (body, rest string, closed bool) {
	if d.close != "}" {
		return strings.Cut(text, d.close)
	}
	depth := 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth == 0:
			return text[:i], text[i+1:], true
		case c == '}':
			depth--
		}
	}
	return "", "", false
}

func (s *scanner) write(text string) {
	for part := range strings.Lines(text) {
		content := strings.TrimSuffix(part, "\n")
		switch {
		case s.hidden > 0:
			s.unused = append(s.unused, part...)
		case s.depth == 0, s.line.conditional, strings.TrimSpace(content) == "":
			s.text = append(s.text, content...)
		case len(bytes.TrimSpace(s.text)) == 0:
			s.line.conditional = true
			s.text = append(s.text, content...)
		case !bytes.HasSuffix(s.text, []byte(Conditional)): // The block is within a line.
			separator := strings.TrimSuffix(content, strings.TrimLeft(content, " ,"))
			s.text = append(s.text, separator+Conditional...)
		}
		if strings.HasSuffix(part, "\n") {
			s.line.text = string(s.text)
			s.lines = append(s.lines, s.line)
			s.lines = append(s.lines, make([]line, s.owed)...)
			s.text, s.line, s.owed = nil, line{}, 0
		}
	}
}

var (
	// Jinja's blocks are Terraform's too. One such as "raw" is always printed, and so is none.
	jinjaOpens  = regexp.MustCompile(`^(if|for|filter|call)\b`)
	jinjaHides  = regexp.MustCompile(`^(macro\b|set\b[^=]*$)`)
	jinjaCloses = regexp.MustCompile(`^end(if|for|filter|call|macro|set)$`)
	goOpens     = regexp.MustCompile(`^(if|range|with|block)\s`)
	goIsSilent  = regexp.MustCompile(`^(/\*|else\b|fail\s|\$[\w, $]*:?=)`)
	// printsComment matches the heading of Ansible's templates.
	printsComment = regexp.MustCompile(`\|\s*comment(\([^()]*\))?$`)
)

func (s *scanner) tag(d delimiter, body string) {
	s.owed += strings.Count(body, "\n")
	body = strings.Trim(body, "-+~ \t\r\n")
	isStatement, isAction := strings.Contains(d.open, "%"), d.open == "{{"
	switch {
	case isStatement && jinjaOpens.MatchString(body), isAction && goOpens.MatchString(body):
		s.depth++
	case isStatement && jinjaHides.MatchString(body), isAction && strings.HasPrefix(body, "define "):
		s.depth++
		s.hidden = cmp.Or(s.hidden, s.depth)
	case isStatement && jinjaCloses.MatchString(body), isAction && body == "end":
		if s.hidden == s.depth {
			s.hidden = 0
		}
		s.depth--
	case d.open == "{#", isStatement && !strings.HasPrefix(body, "include"), isAction && goIsSilent.MatchString(body):
	case isAction && printsComment.MatchString(body):
	default:
		s.expression(d, body)
	}
}

var (
	// variableName matches the first variable of an expression. In Go, a function may come before it.
	variableName = regexp.MustCompile(`^(?:\w+ +\(?)?(\.[A-Za-z_][\w.]{0,80})|^([A-Za-z_][\w.]{0,80})`)
	indentFilter = regexp.MustCompile(`\bn?indent[ (]+(?:width=)?(\d{1,2})\b`)
	placedOutput = regexp.MustCompile(`indent\b|to_(nice_)?yaml|toYaml|yamlencode`)
)

// expression writes a placeholder. It has only a name, since a string may be a secret.
func (s *scanner) expression(d delimiter, body string) {
	name := "..."
	if m := variableName.FindStringSubmatch(body); m != nil && !strings.HasPrefix(body[len(m[0]):], "(") {
		name = m[1] + m[2]
	}
	if m := indentFilter.FindStringSubmatch(body); m != nil {
		s.line.indent, _ = strconv.Atoi(m[1]) // It has two digits at most.
	}
	s.line.placed = placedOutput.MatchString(body)
	if d.open == "${" {
		s.write("$")
	}
	s.write(Mark + name + "›")
}
