package manifest

import (
	"strings"

	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// flags holds the value of each of a program's flags, however they were
// written. Of two with one name, the last counts.
type flags map[string]tree.Node

// set gives the value a field that ends in the flag's name.
func (f flags) set(prefix, name string, value tree.Node) {
	value.Field = prefix + name
	f[name] = value
}

// extraArgs reads a mapping of names to values, or a list of {name, value}.
func extraArgs(n tree.Node) flags {
	f := flags{}
	for name, value := range n.Entries() {
		f.set(n.Field+".", name, value)
	}
	if n.IsList() {
		for item := range n.Items() {
			f.set(n.Field+".", item.Get("name").Text(), item.Get("value"))
		}
	}
	return f
}

// commandLine reads "--name=value", "--name value" and "--name". It also
// returns the words that are neither flags nor their values.
func commandLine(words []tree.Node) (f flags, operands []string) {
	f = flags{}
	for i := 0; i < len(words); i++ {
		word := words[i]
		if !strings.HasPrefix(word.Text(), "-") || isShellOption(word.Text()) {
			operands = append(operands, word.Text())
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(word.Text(), "-"), "=")
		switch {
		case hasValue:
			word = word.WithText(value)
		case i+1 < len(words) && !strings.HasPrefix(words[i+1].Text(), "-"):
			i++
			word = words[i]
		default:
			word = word.WithText("true")
		}
		f.set("--", strings.ReplaceAll(name, "_", "-"), word)
	}
	return f, operands
}

// isShellOption tells "-c", "-exc" and "--", after which a program is named.
func isShellOption(word string) bool {
	return word == "--" || len(word) <= len("-euxc") && strings.Trim(word, "-ceuxl") == ""
}

// words returns the items of command and args, with any shell script among them
// split into its words.
func words(lists ...tree.Node) []tree.Node {
	var all []tree.Node
	for _, list := range lists {
		for item := range list.Items() {
			if text := item.Text(); strings.Contains(text, " --") || strings.Contains(text, "\n--") {
				all = append(all, shellWords(item)...)
			} else {
				all = append(all, item)
			}
		}
	}
	return all
}

func shellWords(script tree.Node) []tree.Node {
	var all []tree.Node
	unquote := strings.NewReplacer(`"`, "", "'", "")
	for line := range script.Lines() {
		for word := range strings.FieldsSeq(line.Text()) {
			if strings.HasPrefix(word, "#") {
				break
			}
			if word = strings.TrimRight(unquote.Replace(word), "\\;`"); word != "" {
				all = append(all, line.WithText(word))
			}
		}
	}
	return all
}

// isOn reports whether a switch is given and is not false.
func (f flags) isOn(name string) bool { return f[name].Exists() && !f[name].IsFalse() }

// hasAny reports whether one of the names, which spaces separate, is given.
func (f flags) hasAny(names string) bool {
	for name := range strings.FieldsSeq(names) {
		if f[name].Exists() {
			return true
		}
	}
	return false
}
