package template

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/tree"
)

// Variables holds those of Ansible, to give the value of one that is only named. It
// knows no groups, so a variable has a value only if all its definitions agree.
type Variables struct {
	// Load adds the files. It is called once, when a variable is first needed.
	Load func()

	definitions map[string][]definition
	found       map[lookup]tree.Node
}

type definition struct {
	value     tree.Node
	inventory string // its folder, if it is of one
	project   string // the folder of the playbooks that can see it
	isDefault bool
	isOwn     bool // other files of hosts or plays cannot see it
}

type lookup struct{ file, name string }

// MayDefine reports whether a file may set variables.
func MayDefine(file string, text []byte) bool {
	return IsVariablesFile(file) || definesInline.Match(text)
}

var definesInline = regexp.MustCompile(`(vars|hosts|set_fact)"?:`)

// IsVariablesFile reports whether Ansible reads a file for its variables alone.
func IsVariablesFile(file string) bool {
	_, inInventory := folderAbove(file, "group_vars", "host_vars")
	_, inRole := folderAbove(file, "defaults", "vars")
	return inInventory || inRole
}

// folderAbove returns the folder that holds the last of the named ones in file's path.
func folderAbove(file string, names ...string) (string, bool) {
	for dir := path.Dir(tree.CleanPath(file)); dir != path.Dir(dir); dir = path.Dir(dir) {
		if slices.Contains(names, path.Base(dir)) {
			return path.Dir(dir), true
		}
	}
	return "", false
}

// Add records the variables that a document sets.
func (v *Variables) Add(doc tree.Node) {
	inventory, inInventory := folderAbove(doc.File, "group_vars", "host_vars")
	role, inRole := folderAbove(doc.File, "defaults", "vars")
	d := definition{project: path.Dir(tree.CleanPath(doc.File))}
	switch {
	case inInventory:
		d.inventory, d.project = inventory, inventory
	case inRole:
		_, d.isDefault = folderAbove(doc.File, "defaults")
		d.project = role
	case doc.IsMap():
		d.inventory = d.project
	}
	if project, ok := folderAbove(doc.File, "inventory", "inventories", "roles", "playbooks"); ok {
		d.project = project
	}
	if inInventory || inRole {
		v.define(doc, d)
	} else if !doc.HasAny("kind") {
		d.isOwn = true
		v.addInline(doc, d)
	}
}

// addInline finds the variables of an inventory, a play or a task.
func (v *Variables) addInline(n tree.Node, d definition) {
	for item := range n.Items() {
		for key, value := range item.Entries() {
			switch {
			case key == "vars", strings.HasSuffix(key, "set_fact"):
				v.define(value, d)
			case key == "hosts":
				for _, host := range value.Entries() {
					v.define(host, d)
				}
			default:
				v.addInline(value, d)
			}
		}
	}
}

func (v *Variables) define(vars tree.Node, d definition) {
	if v.definitions == nil {
		v.definitions = map[string][]definition{}
	}
	for name, value := range vars.Entries() {
		d.value = value
		v.definitions[name] = append(v.definitions[name], d)
	}
}

// get returns the value of a variable as a file sees it.
func (v *Variables) get(file, name string) tree.Node {
	if v.found == nil {
		v.found = map[lookup]tree.Node{}
		if v.Load != nil {
			v.Load()
		}
	}
	value, ok := v.found[lookup{file, name}]
	if !ok {
		value = agreed(visible(v.definitions[name], file))
		v.found[lookup{file, name}] = value
	}
	return value
}

// visible returns the definitions that may take effect in file. A file of an inventory sees no other's.
func visible(all []definition, file string) (values []tree.Node) {
	dir := path.Dir(tree.CleanPath(file))
	inventory, inInventory := folderAbove(file, "group_vars", "host_vars")
	_, inTemplates := folderAbove(file, "templates")
	isTemplate := inTemplates || strings.HasPrefix(path.Ext(file), ".j") && path.Ext(file) != ".json"
	if !inInventory {
		inventory = dir
	}
	var defaults []tree.Node
	for _, d := range all {
		switch {
		case !isWithin(dir, d.project):
		case d.isDefault:
			defaults = append(defaults, d.value)
		case isTemplate, d.value.File == file:
			values = append(values, d.value)
		case d.isOwn && !inInventory:
		case d.inventory == "", d.inventory == inventory, d.inventory == d.project && !d.isOwn: // The last is beside the playbooks.
			values = append(values, d.value)
		}
	}
	if values == nil {
		return defaults
	}
	return values
}

func isWithin(dir, outer string) bool {
	return outer == "." || outer == "/" || dir == outer || strings.HasPrefix(dir, outer+"/")
}

func agreed(values []tree.Node) tree.Node {
	if len(values) == 0 {
		return tree.Node{}
	}
	if len(values) > 1 {
		first := string(values[0].JSON())
		if slices.ContainsFunc(values[1:], func(n tree.Node) bool { return string(n.JSON()) != first }) {
			return tree.Node{}
		}
	}
	return values[0]
}

// reference matches an expression that only names a variable.
var reference = regexp.MustCompile(`\{\{-?\s*([A-Za-z_]\w*(?:\.\w+)*)\s*-?\}\}`)

// An expansion fills in the variables of one value. Its limits end a cycle, and
// variables that each name the next twice.
type expansion struct {
	*Variables
	file   string
	beside tree.Node
	budget int
}

const maxExpanded, maxDepth = 20_000, 16

// Expand returns value with each variable that it only names filled in. One that is the whole of
// a string keeps its own place. beside has the variables that are set together with value.
func (v *Variables) Expand(value, beside tree.Node) tree.Node {
	e := expansion{v, value.File, beside, maxExpanded}
	if expanded := e.expand(value, 0); e.budget >= 0 {
		return expanded
	}
	return value
}

func (e *expansion) expand(value tree.Node, depth int) tree.Node {
	return value.MapScalars(func(n tree.Node) (tree.Node, bool) {
		text := n.Text()
		if !strings.Contains(text, "{{") || strings.Contains(text, "{% set") || strings.Contains(text, "{% for") {
			return n, false
		}
		if m := reference.FindStringSubmatch(text); m != nil && m[0] == strings.TrimSpace(text) {
			named := e.valueOf(m[1], depth)
			return named.Or(n), named.Exists()
		}
		return n.WithLines(reference.ReplaceAllStringFunc(text, func(ref string) string {
			if named := e.valueOf(reference.FindStringSubmatch(ref)[1], depth); named.IsScalar() && !strings.Contains(strings.TrimSpace(named.Text()), "\n") {
				return strings.TrimSpace(named.Text())
			}
			return ref
		})), true
	})
}

func (e *expansion) valueOf(name string, depth int) tree.Node {
	if depth == maxDepth || e.budget < 0 {
		e.budget = -1
		return tree.Node{}
	}
	keys := strings.Split(name, ".")
	value := e.get(e.file, keys[0])
	if !value.Exists() && !IsVariablesFile(e.file) && e.definitions[keys[0]] == nil {
		value = e.beside.Get(keys[0])
	}
	value = value.Get(keys[1:]...)
	if e.budget -= value.Size() + len(value.Text()); strings.HasPrefix(value.Text(), "$ANSIBLE_VAULT") || strings.HasPrefix(value.Text(), "ENC[") {
		return tree.Node{}
	}
	return e.expand(value, depth+1)
}

// plain matches the values that cannot change the structure of the YAML that they are printed in.
var plain = regexp.MustCompile(`^\w([\w./,+=-]|:\S)*$`)

// For returns the values for [Literal], as the template in file sees them.
func (v *Variables) For(file string) func(name string) (string, bool) {
	return func(name string) (string, bool) {
		e := expansion{Variables: v, file: file, budget: maxExpanded}
		value := e.valueOf(name, 0)
		if e.budget < 0 || value.IsEmpty() || slices.ContainsFunc(value.Texts(), func(text string) bool { return !plain.MatchString(text) }) {
			return "", false
		}
		if value.IsList() {
			return string(value.JSON()), true
		}
		return value.Text(), true
	}
}
