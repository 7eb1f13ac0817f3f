package template

import (
	"regexp"
	"slices"
	"strings"
)

// A Text is the literal part of a template.
type Text struct {
	YAML        string
	Partial     bool // it has a block, or an expression that may print more than one value
	conditional map[int]bool
}

// IsConditional reports whether a line, counted from 1, begins in a conditional or a loop.
func (t Text) IsConditional(line int) bool { return t.conditional[line] }

// Literal returns the literal part of text, or false if its blocks are not balanced.
// values, if not nil, gives what Jinja prints for a variable that is known.
func Literal(text string, values func(name string) (string, bool)) (Text, bool) {
	lines, ok := scan(text, values)
	if !ok {
		return Text{}, false
	}
	t, texts := Text{conditional: map[int]bool{}}, make([]string, len(lines))
	next := nextContent(lines)
	var outline outline
	for i, l := range lines {
		switch content := strings.TrimSpace(l.text); {
		case content == "" || content[0] == '#':
			texts[i] = l.text
		case insertion.MatchString(content):
			texts[i], t.Partial = outline.insert(l, next[i]), true
		default:
			if len(l.inBlock) > 0 {
				t.conditional[i+1] = l.isInBlock(indentOf(l.text), indentOf(l.text)+1)
				l.text, t.Partial = l.masked(outline.last), true
			}
			if m := insertionAfterKey.FindStringSubmatch(l.text); m != nil && l.indent > 0 && indentOf(next[i]) >= l.indent {
				l.text = m[1] // It only adds to the lines below.
			}
			texts[i] = l.text
			outline.add(l.text)
		}
	}
	t.YAML = strings.Join(texts, "\n")
	return t, true
}

var (
	// insertion matches a line that has only expressions, which may print any YAML.
	insertion         = regexp.MustCompile(`^(\$?‹[^›]*›\s*)+$`)
	insertionAfterKey = regexp.MustCompile(`^(.*:)\s*‹[^›]*›\s*$`)
)

// nextContent returns, for each line, the next that is no blank, comment or insertion.
func nextContent(lines []line) []string {
	next := make([]string, len(lines))
	for i := len(lines) - 1; i > 0; i-- {
		next[i-1] = lines[i].text
		if content := strings.TrimSpace(lines[i].text); content == "" || content[0] == '#' || insertion.MatchString(content) {
			next[i-1] = next[i]
		}
	}
	return next
}

func indentOf(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }

func (l line) isInBlock(from, to int) bool {
	return slices.Contains(l.inBlock[min(from, len(l.inBlock)):min(to, len(l.inBlock))], true)
}

var (
	// token matches an escape, or a word between YAML's punctuation.
	token = regexp.MustCompile(`\\.|[^\s,\[\]{}"'\\]+`)
	// structure matches the tokens that are no data: indicators, anchors and tags.
	structure = regexp.MustCompile(`^(-|---|:|[|>][-+\d]*|[&!]\S+|\\.)$`)
	keyEnd    = regexp.MustCompile(`^\\?["'] *:`)
	// identifiers are the keys whose values say what an object or an item is.
	identifiers = []string{"apiVersion", "kind", "name", "op", "path"}
	// branches joins the values of an if and its else on one line.
	branches = strings.NewReplacer(Conditional+`""`, "", Conditional+"''", "", Conditional+"][", "", Conditional+`"]["`, "")
)

// masked returns l with a placeholder for each value that is in a block. above is the line before it.
func (l line) masked(above string) string {
	var out strings.Builder
	var key string
	done, isCNI := 0, strings.HasPrefix(strings.TrimSpace(above), "cni")
	for _, at := range token.FindAllStringIndex(l.text, -1) {
		word, rest := l.text[at[0]:at[1]], l.text[at[1]:]
		if word[0] == '#' && (at[0] == 0 || l.text[at[0]-1] == ' ') {
			break
		}
		kept := 0
		switch {
		case strings.HasSuffix(word, ":") && len(word) > 1 && !strings.Contains(word, "::"), keyEnd.MatchString(rest):
			key = strings.TrimSuffix(word, ":")
			isCNI = isCNI || strings.HasPrefix(key, "cni")
			continue
		case !l.isInBlock(at[0], at[1]), structure.MatchString(word):
			continue
		case slices.Contains(identifiers, key) && (key != "name" || !isCNI): // A CNI's name is a setting.
			continue
		case key == "image": // It tells the program, and its tag the version.
			if kept = strings.LastIndex(word, ":") + 1; kept <= strings.LastIndex(word, "/") {
				continue
			}
		case strings.Contains(word, "="):
			kept = strings.LastIndex(word, "=") + 1
		case strings.HasPrefix(word, "--"):
			if value := strings.TrimLeft(rest, ` ,"'\`); value != "" && value[0] != '-' && value[0] != ']' {
				continue
			}
			word += "="
			kept = len(word)
		case word[0] == ':' && !strings.Contains(word, "::"): // as in JSON with no spaces
			kept = 1
		}
		out.WriteString(l.text[done:at[0]] + word[:kept] + Conditional)
		done = at[1]
	}
	return branches.Replace(out.String() + l.text[done:])
}

// An outline follows the lists and mappings that are open, by their indentation.
type outline struct {
	levels []level
	last   string // the line
}

type level struct {
	indent int
	isList bool
}

func levelOf(text string) level {
	content := strings.TrimSpace(text)
	return level{indentOf(text), content == "-" || strings.HasPrefix(content, "- ")}
}

var (
	itemWithKey = regexp.MustCompile(`^( *- +)\S+:(\s|$)`)
	// opensValue matches a line whose value is on those below.
	opensValue = regexp.MustCompile(`(:|^ *-)( +[|>&]\S*)?\s*( #.*)?$`)
)

func (o *outline) add(text string) {
	if strings.HasPrefix(text, "---") {
		*o = outline{}
		return
	}
	own := levelOf(text)
	for len(o.levels) > 0 && o.levels[len(o.levels)-1].indent >= own.indent {
		o.levels = o.levels[:len(o.levels)-1]
	}
	o.levels, o.last = append(o.levels, own), text
	if m := itemWithKey.FindStringSubmatch(text); m != nil {
		o.levels = append(o.levels, level{indent: len(m[1])})
	}
}

// insert returns an insertion as what it has to be in its place: a value, one more item
// of a list, or one more key of a mapping.
func (o *outline) insert(l line, next string) string {
	placeholder, own, below := strings.TrimSpace(l.text), max(l.indent, indentOf(l.text)), levelOf(next)
	hasNext := next != "" && !strings.HasPrefix(next, "---")
	at := below
	if len(o.levels) > 0 {
		above := o.levels[len(o.levels)-1]
		switch opens := opensValue.MatchString(o.last); {
		case opens && hasNext && (below.indent > above.indent || below.isList && !above.isList && below.indent == above.indent):
		case opens:
			return strings.Repeat(" ", above.indent+2) + placeholder
		default:
			at = o.levels[0]
			for _, open := range o.levels {
				if open.indent <= own || hasNext && open.indent <= below.indent {
					at = open
				}
			}
		}
	} else if !hasNext {
		return ""
	}
	if at.isList {
		return strings.Repeat(" ", at.indent) + "- " + placeholder
	}
	return strings.Repeat(" ", at.indent) + placeholder + ": " + placeholder
}
