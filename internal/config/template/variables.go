package template

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/tree"
)

// Variables holds those of Ansible, to give the value of one that is only named. It knows
// no hosts or groups, so a variable has a value only if all its definitions agree. A role's
// defaults count only if there is no other. A nil Variables has none.
type Variables struct {
	files         iter.Seq2[string, []byte]
	set, defaults map[string][]tree.Node
	values        map[string]tree.Node // nil until the files have been read
}

// NewVariables returns those of the files, which it reads when one is first needed.
func NewVariables(files iter.Seq2[string, []byte]) *Variables {
	return &Variables{files: files, set: map[string][]tree.Node{}, defaults: map[string][]tree.Node{}}
}

var (
	variablesFile = regexp.MustCompile(`(^|/)((group_|host_)?vars|defaults)/|(^|[/_.-])vars\.ya?ml$`)
	defaultsFile  = regexp.MustCompile(`(^|/)defaults/`)
	setsInline    = regexp.MustCompile(`(?m)^[ -]*(vars|(ansible\.builtin\.)?set_fact):|^(all|k\w+_cluster):`)
)

// MayDefine reports whether a file may set variables.
func MayDefine(file string, text []byte) bool {
	return variablesFile.MatchString(tree.CleanPath(file)) || setsInline.Match(text)
}

func (v *Variables) add(doc tree.Node) {
	switch name := tree.CleanPath(doc.File); {
	case defaultsFile.MatchString(name):
		define(v.defaults, doc)
	case variablesFile.MatchString(name):
		define(v.set, doc)
	case !doc.HasAny("kind"):
		v.addInline(doc)
	}
}

// addInline finds the variables of an inventory, a play or a task.
func (v *Variables) addInline(n tree.Node) {
	for item := range n.Items() {
		for key, value := range item.Entries() {
			switch {
			case key == "vars", strings.HasSuffix(key, "set_fact"):
				define(v.set, value)
			case key == "hosts":
				for _, host := range value.Entries() {
					define(v.set, host)
				}
			default:
				v.addInline(value)
			}
		}
	}
}

func define(in map[string][]tree.Node, vars tree.Node) {
	for name, value := range vars.Entries() {
		in[name] = append(in[name], value)
	}
}

// maxValue is more values or bytes than any list of ranges has. It keeps
// variables that each name the next twice from multiplying.
const maxValue = 4096

// get returns the value of a variable, or of a key below it as in "net.pods".
func (v *Variables) get(name string) tree.Node {
	if v.values == nil {
		v.values = map[string]tree.Node{}
		for file, text := range v.files {
			if MayDefine(file, text) {
				_ = tree.Walk(file, text, v.add) // A fault is reported when the file is read.
			}
		}
	}
	if value, done := v.values[name]; done {
		return value
	}
	v.values[name] = tree.Node{} // This ends a cycle.
	keys := strings.Split(name, ".")
	all := v.set[keys[0]]
	if all == nil {
		all = v.defaults[keys[0]]
	}
	if all == nil || slices.ContainsFunc(all[1:], func(n tree.Node) bool { return !bytes.Equal(n.JSON(), all[0].JSON()) }) {
		return tree.Node{}
	}
	value := v.Expand(all[0].Get(keys[1:]...))
	if value.Size()+len(value.Text()) > maxValue || strings.HasPrefix(value.Text(), "$ANSIBLE_VAULT") {
		return tree.Node{}
	}
	v.values[name] = value
	return value
}

var (
	// reference matches an expression that only names a variable, with or without a default.
	reference = regexp.MustCompile(`\{\{\s*([A-Za-z_][\w.]*)\s*(?:\|\s*default\([^(),]*\)\s*)?\}\}`)
	// assignment matches a statement that gives a template variables of its own.
	assignment = regexp.MustCompile(`\{%[-+]?\s*(?:set|with|for)\s[^=%]*?(?:=|\bin\b|%)`)
	word       = regexp.MustCompile(`\w+`)
	// plain matches the values that cannot change the structure of the YAML that they are printed in.
	plain = regexp.MustCompile(`^\w([\w./,+=-]|:\S)*$`)
)

// Expand returns value with each variable that it only names filled in. One that is
// the whole of a string keeps its own place, and may be a list or a mapping.
func (v *Variables) Expand(value tree.Node) tree.Node {
	if v == nil {
		return value
	}
	return value.MapScalars(func(n tree.Node) (tree.Node, bool) {
		m := reference.FindStringSubmatch(n.Text())
		switch {
		case m == nil:
			return n, false
		case m[0] == strings.TrimSpace(n.Text()):
			return v.get(m[1]).Or(n), true
		}
		return n.WithLines(v.Fill(n.Text())), true
	})
}

// Fill returns a template with each variable that it only names filled in, if that is one plain word.
func (v *Variables) Fill(text string) string {
	own := map[string]bool{}
	for _, name := range word.FindAllString(strings.Join(assignment.FindAllString(text, -1), " "), -1) {
		own[name] = true
	}
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		name := word.FindString(ref)
		value := v.get(reference.FindStringSubmatch(ref)[1])
		if own[name] || !value.IsScalar() || !plain.MatchString(value.Text()) {
			return ref
		}
		return value.Text()
	})
}
