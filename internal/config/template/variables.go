package template

import (
	"bytes"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/tree"
)

// Variables holds those of Ansible, to give the value of one that is only named. It knows
// no group but "all", so a variable has a value only if all its definitions agree.
// A nil Variables has none.
type Variables struct {
	files iter.Seq2[string, []byte]
	set   map[string][]tree.Node
	// These give no value by themselves: a role's default is there to be overridden,
	// and a local definition holds only for some role or task.
	defaults, local map[string][]tree.Node
	forAll          map[string]bool      // the variables that every host has, so that no default applies
	included        map[string]bool      // the base names of the files that plays take variables from
	values          map[string]tree.Node // nil until the files have been read
}

// NewVariables returns those of the files, which it reads when one is first needed.
func NewVariables(files iter.Seq2[string, []byte]) *Variables {
	return &Variables{
		files: files, set: map[string][]tree.Node{}, defaults: map[string][]tree.Node{}, local: map[string][]tree.Node{},
		forAll: map[string]bool{}, included: map[string]bool{},
	}
}

var (
	variablesFile = regexp.MustCompile(`(^|/)((group_|host_)?vars|defaults)/|(^|[/_.-])vars\.ya?ml$`)
	defaultsFile  = regexp.MustCompile(`(^|/)defaults/`)
	allHostsFile  = regexp.MustCompile(`(^|/)group_vars/all[./]`)
	setsInline    = regexp.MustCompile(`(?m)^[ -]*(vars\w*|role|roles|register|loop_var|(ansible\.builtin\.)?(set_fact|include_vars)):|^(all|k\w+_cluster):`)
	// assigned matches the free form of a definition.
	assigned = regexp.MustCompile(`(\w+) *= *["']?([^\s"']*)`)
	fileName = regexp.MustCompile(`[\w.-]+\.(ya?ml|json)`)
)

// MayDefine reports whether a file may set variables.
func MayDefine(file string, text []byte) bool {
	return variablesFile.MatchString(tree.CleanPath(file)) || setsInline.Match(text)
}

// load finds the definitions. A fault is reported when its file is read.
func (v *Variables) load() {
	v.values = map[string]tree.Node{}
	for file, text := range v.files {
		if MayDefine(file, text) {
			_ = tree.Walk(file, text, v.add)
		}
	}
	for file, text := range v.files {
		if v.included[path.Base(tree.CleanPath(file))] && !MayDefine(file, text) {
			_ = tree.Walk(file, text, func(doc tree.Node) { define(v.local, doc) })
		}
	}
}

func (v *Variables) add(doc tree.Node) {
	file := tree.CleanPath(doc.File)
	switch {
	case defaultsFile.MatchString(file):
		for name, value := range doc.Entries() {
			if !value.IsEmpty() { // An empty one hides no address.
				v.defaults[name] = append(v.defaults[name], value)
			}
		}
	case variablesFile.MatchString(file):
		define(v.set, doc)
	case !doc.HasAny("kind"):
		v.addInline(doc)
	}
	if !allHostsFile.MatchString(file) {
		doc = doc.Get("all", "vars")
	}
	for name := range doc.Entries() {
		v.forAll[name] = true
	}
}

// addInline finds the variables of an inventory, a play or a task.
func (v *Variables) addInline(n tree.Node) {
	for item := range n.Items() {
		if item.HasAny("role") { // Its other keys are parameters.
			define(v.local, item)
		}
		for key, value := range item.Entries() {
			switch key = strings.TrimPrefix(key, "ansible.builtin."); key {
			case "vars", "set_fact":
				define(v.set, value)
				v.addFreeForm(value)
			case "hosts":
				for _, host := range value.Entries() {
					define(v.set, host)
				}
			case "register", "loop_var", "vars_prompt":
				for result := range value.Items() {
					name := result.Get("name").Or(result).Text()
					v.local[name] = append(v.local[name], tree.Node{})
				}
			case "vars_files", "include_vars":
				for _, name := range fileName.FindAll(value.JSON(), -1) {
					v.included[string(name)] = true
				}
			default:
				v.addInline(value)
			}
		}
	}
}

func (v *Variables) addFreeForm(n tree.Node) {
	for _, m := range assigned.FindAllStringSubmatch(n.Text(), -1) {
		v.local[m[1]] = append(v.local[m[1]], n.WithText(m[2]))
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
		v.load()
	}
	if value, done := v.values[name]; done {
		return value
	}
	v.values[name] = tree.Node{} // This ends a cycle.
	keys := strings.Split(name, ".")
	all := v.set[keys[0]]
	differs := func(n tree.Node) bool { return !bytes.Equal(n.JSON(), all[0].JSON()) }
	if all == nil || slices.ContainsFunc(slices.Concat(all, v.local[keys[0]]), differs) ||
		!v.forAll[keys[0]] && slices.ContainsFunc(v.defaults[keys[0]], differs) {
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
	// reference matches an expression that only names a variable, and its default unless that is empty.
	reference = regexp.MustCompile(`\{\{\s*([A-Za-z_][\w.]*)\s*(?:\|\s*default\((?:''|""|\[\]|\{\}|([^(),]*))\)\s*)?\}\}`)
	// assignment matches a statement that gives a template variables of its own.
	assignment = regexp.MustCompile(`\{%[-+]?\s*(?:set|with|for)\s[^=%]*?(?:=|\bin\b|%)`)
	word       = regexp.MustCompile(`\w+`)
	// plain matches the values that cannot change the structure of the YAML that they are printed in.
	plain = regexp.MustCompile(`^\w([\w./,+=-]|:\S)*$`)
)

// valueOf returns that of a reference, unless some host may get its default.
func (v *Variables) valueOf(ref string) tree.Node {
	if v == nil {
		return tree.Node{}
	}
	m := reference.FindStringSubmatch(ref)
	if value := v.get(m[1]); m[2] == "" || v.forAll[word.FindString(m[1])] {
		return value
	}
	return tree.Node{}
}

// Expand returns value with each variable that it only names filled in. One that is
// the whole of a string keeps its own place, and may be a list or a mapping.
func (v *Variables) Expand(value tree.Node) tree.Node {
	return value.MapScalars(func(n tree.Node) (tree.Node, bool) {
		switch ref := reference.FindString(n.Text()); ref {
		case "":
			return n, false
		case strings.TrimSpace(n.Text()):
			return v.valueOf(ref).Or(n), true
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
		value := v.valueOf(ref)
		if own[name] || !value.IsScalar() || !plain.MatchString(value.Text()) {
			return ref
		}
		return value.Text()
	})
}

// maxInlined is how many levels of variables [Variables.Inline] follows.
const maxInlined = 4

// Inline returns a command line with the text of each variable that it only names, whatever that holds.
func (v *Variables) Inline(text string) string {
	for i := 0; i < maxInlined && len(text) <= maxValue; i++ {
		text = reference.ReplaceAllStringFunc(text, func(ref string) string {
			if value := v.valueOf(ref); value.IsScalar() {
				return value.Text()
			}
			return ref
		})
	}
	return text
}
