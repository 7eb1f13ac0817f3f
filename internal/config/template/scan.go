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
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Mark begins each placeholder. Unlike "{", it can begin a plain scalar.
const Mark = "‹"

// Conditional stands for a value in a conditional or a loop.
const Conditional = Mark + "if›"

var asWritten = regexp.MustCompile(`(\$?)‹([^›]*)›`)

// AsWritten returns text with its placeholders in a syntax that users know.
func AsWritten(text string) string {
	return asWritten.ReplaceAllStringFunc(text, func(p string) string {
		name := strings.Trim(p, "$‹›")
		if p[0] == '$' {
			return "${" + name + "}"
		}
		return "{{ " + name + " }}"
	})
}

// MayBe is a quick test for any engine's syntax.
func MayBe(text []byte) bool {
	return slices.ContainsFunc([]string{"{{", "{%", "{#", "${", "%{", "%#", "}#"}, func(mark string) bool { return bytes.Contains(text, []byte(mark)) })
}

// A delimiter is a pair that encloses a tag.
type delimiter struct {
	open, close string
	kind        tagKind
}

type tagKind uint8

const (
	expression tagKind = iota
	statement
	comment
	action // Go's, which is any of those
)

var (
	goSyntax        = regexp.MustCompile(`\{\{-?\s*(end\s*-?\}\}|/\*|(include|template|toYaml|tpl) |\$|\.\w)`)
	makejinjaSyntax = regexp.MustCompile(`#%.*%#|#\{.*\}#`)
	terraformSyntax = regexp.MustCompile(`%\{~?\s*(if|for)\b`)
)

// delimiters returns those that text uses. Where two can begin at one place, the longer is first.
func delimiters(text string) []delimiter {
	all := []delimiter{{"${{", "}}", expression}, {"${", "}", expression}}
	switch {
	case makejinjaSyntax.MatchString(text):
		return append(all, delimiter{"#%", "%#", statement}, delimiter{"#{", "}#", expression}, delimiter{"#|", "#|", comment}, delimiter{"{{", "}}", expression})
	case terraformSyntax.MatchString(text):
		return append(all, delimiter{"%{", "}", statement}, delimiter{"{{", "}}", expression})
	case goSyntax.MatchString(text) && !strings.Contains(text, "{%"):
		return append(all, delimiter{"{{/*", "*/}}", comment}, delimiter{"{{- /*", "*/ -}}", comment}, delimiter{"{{", "}}", action})
	}
	return append(all, delimiter{"{%", "%}", statement}, delimiter{"{#", "#}", comment}, delimiter{"{{", "}}", expression})
}

// A line is one of the template's, without its tags.
type line struct {
	text    string
	inBlock []bool // for each byte, if any is in a conditional or a loop
	indent  int    // of what its expression prints, if a filter sets that
}

// A block says what becomes of the text in it.
type block uint8

const (
	printed block = iota
	conditional
	hidden // a definition, which prints nothing where it stands
)

var (
	jinjaBlocks = map[string]block{
		"if": conditional, "for": conditional, "filter": conditional, "call": conditional, "macro": hidden, "set": hidden,
		"raw": printed, "block": printed, "with": printed, "autoescape": printed,
	}
	goBlocks = map[string]block{"if": conditional, "range": conditional, "with": conditional, "block": conditional, "define": hidden}
)

// A scanner takes the tags out of a template.
type scanner struct {
	values   func(name string) (string, bool)
	assigned map[string]bool // the names that the template sets itself
	blocks   []block         // for each that is open, the strongest up to it
	lines    []line
	current  []byte
	inBlock  []bool
	indent   int
	owed     int // the line breaks within expressions on this line
}

// scan returns the lines of text, or false if its blocks are not balanced.
func scan(text string, values func(string) (string, bool)) ([]line, bool) {
	s := scanner{values: values, assigned: map[string]bool{}}
	all := delimiters(text)
	for {
		start := strings.IndexAny(text, "{$#%")
		if start < 0 {
			break
		}
		s.write(text[:start])
		text = text[start:]
		i := slices.IndexFunc(all, func(d delimiter) bool { return strings.HasPrefix(text, d.open) })
		if i < 0 || strings.HasPrefix(text, "${#") {
			s.write(text[:1])
			text = text[1:]
			continue
		}
		d := all[i]
		body, rest, closed := d.cut(text[len(d.open):])
		if !closed {
			all = slices.Delete(all, i, i+1) // None further on is closed either.
			continue
		}
		if text = rest; !s.tag(d, body) {
			return nil, false
		}
	}
	s.write(text + "\n")
	return s.lines, len(s.blocks) == 0
}

var goCommentEnd = regexp.MustCompile(`\*/ ?-?\}\}`)

// cut splits text at the end of the tag that it is in.
func (d delimiter) cut(text string) (body, rest string, closed bool) {
	switch {
	case strings.HasSuffix(d.open, "/*"):
		if end := goCommentEnd.FindStringIndex(text); end != nil {
			return text[:end[0]], text[end[1]:], true
		}
		return "", "", false
	case d.close == "}": // These nest.
		for i, depth := 0, 0; i < len(text); i++ {
			if text[i] == '{' {
				depth++
			} else if text[i] == '}' {
				if depth--; depth < 0 {
					return text[:i], text[i+1:], true
				}
			}
		}
		return "", "", false
	}
	return strings.Cut(text, d.close)
}

func (s *scanner) state() block {
	if len(s.blocks) == 0 {
		return printed
	}
	return s.blocks[len(s.blocks)-1]
}

func (s *scanner) write(text string) {
	for part := range strings.Lines(text) {
		part, ends := strings.CutSuffix(part, "\n")
		if s.state() != hidden {
			part = strings.TrimSuffix(part, "\r")
			if s.state() == conditional && part != "" {
				s.inBlock = append(s.inBlock, make([]bool, len(s.current)-len(s.inBlock))...)
				s.inBlock = append(s.inBlock, slices.Repeat([]bool{true}, len(part))...)
			}
			s.current = append(s.current, part...)
		}
		if ends {
			s.lines = append(append(s.lines, line{string(s.current), s.inBlock, s.indent}), make([]line, s.owed)...)
			s.current, s.inBlock, s.indent, s.owed = s.current[:0], nil, 0, 0
		}
	}
}

var (
	word       = regexp.MustCompile(`\w+`)
	assignment = regexp.MustCompile(`^\$[\w, $]*:?=`)
)

// tag handles one, and reports false if it ends a block that is not open.
func (s *scanner) tag(d delimiter, body string) bool {
	breaks := strings.Count(body, "\n")
	body = strings.Trim(body, "-+~ \t\r\n")
	keyword, blocks := word.FindString(body), jinjaBlocks
	if d.kind == action {
		blocks = goBlocks
	}
	if !strings.HasPrefix(body, keyword) {
		keyword = ""
	}
	kind, opens := blocks[keyword]
	switch {
	case d.kind == comment:
	case d.kind == expression, d.kind == statement && keyword == "include",
		d.kind == action && !opens && !slices.Contains([]string{"end", "else", "fail", "break", "continue"}, keyword) && !assignment.MatchString(body):
		s.expression(d, body)
		s.owed += breaks
		return true
	case strings.HasPrefix(keyword, "end"):
		if len(s.blocks) == 0 {
			return false
		}
		s.blocks = s.blocks[:len(s.blocks)-1]
	case opens:
		names, _, isInline := strings.Cut(body, "=")
		if keyword == "set" || keyword == "with" {
			for _, name := range word.FindAllString(names, -1) {
				s.assigned[name] = true
			}
		}
		if keyword != "set" || !isInline {
			s.blocks = append(s.blocks, max(kind, s.state()))
		}
	}
	s.write(strings.Repeat("\n", breaks))
	return true
}

var (
	// name matches a variable, and the keys below it.
	name = regexp.MustCompile(`[A-Za-z_]\w*(\.\w+)*`)
	// goName matches the same in a Go template, where a function may come first.
	goName = regexp.MustCompile(`\.[A-Za-z_][\w.]*`)
	quoted = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	indent = regexp.MustCompile(`\bn?indent[ (]+(?:width=)?(\d{1,2})\b`)
)

// expression writes the value of a variable, if body only names one that is known, or else a placeholder.
func (s *scanner) expression(d delimiter, body string) {
	code := quoted.ReplaceAllString(body, "") // A string may be a secret.
	variable := name.FindString(code)
	if own := goName.FindString(code); d.kind == action && own != "" {
		variable = own
	}
	if first, _, _ := strings.Cut(body, "."); d.open == "{{" && d.kind == expression && body == variable && s.values != nil && s.state() == printed && !s.assigned[first] {
		if value, ok := s.values(variable); ok && (value[0] != '[' || strings.HasSuffix(string(s.current[max(0, len(s.current)-2):]), ": ")) {
			s.write(value)
			return
		}
	}
	if m := indent.FindStringSubmatch(body); m != nil {
		s.indent, _ = strconv.Atoi(m[1]) // It has two digits at most.
	}
	if variable == "" || variable == "if" || len(variable) > maxName {
		variable = "..."
	}
	if d.open == "${" {
		s.write("$")
	}
	s.write(Mark + variable + "›")
}

// maxName is longer than a variable's name, so that other text is not quoted as one.
const maxName = 80
