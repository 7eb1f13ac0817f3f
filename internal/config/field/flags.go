package field

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
)

// Flags holds the value of each of a program's flags, however they were written.
type Flags map[string]tree.Node

// listFlags are the flags of Kubernetes' programs that append when they are repeated.
var listFlags = []string{"cluster-dns", "controllers", "emulated-version", "feature-gates", "ipvs-exclude-cidrs", "nodeport-addresses"}

// OtherFlags is the key of a placeholder that stands for names, and so may give any flag.
const OtherFlags = template.Mark + "flags›"

// Set gives the value a field that ends in the flag's name. It replaces an
// earlier value, unless the flag is a list.
func (f Flags) Set(prefix, name string, value tree.Node) {
	if variable.MatchString(name) {
		value = value.WithText(name)
		value.Field = cmp.Or(strings.Trim(prefix, ".-"), value.Field)
		f[OtherFlags] = value
		return
	}
	if earlier := f[name].Text(); earlier != "" && slices.Contains(listFlags, name) {
		value = value.WithText(strings.TrimSuffix(earlier+","+value.Text(), ","))
	}
	value.Field = prefix + name
	f[name] = value
}

// ExtraArgs reads a mapping of names to values, or a list of {name, value}.
func ExtraArgs(n tree.Node) Flags {
	f := Flags{}
	for name, value := range n.Entries() {
		f.Set(n.Field+".", name, value)
	}
	for item := range n.Items() {
		if item.IsScalar() && IsExpression(item.Text()) {
			f.Set(n.Field+".", item.Text(), item)
		} else if n.IsList() {
			f.Set(n.Field+".", item.Get("name").Text(), item.Get("value"))
		}
	}
	return f
}

// CommandLine reads "--name=value", "--name value" and "--name" from lists of
// arguments. It also returns the words that are neither flags nor their values.
func CommandLine(lists ...tree.Node) (f Flags, operands []string) {
	f = Flags{}
	return f, EachFlag(words(lists...), func(name string, value tree.Node) { f.Set("--", name, value) })
}

// takesValue matches the names of flags that are plainly no switches.
var takesValue = regexp.MustCompile(`(^|-)(v|san|ip|iface|interface|token|label|taint|name|disable|arg|cidr|range|dns|domain|address|port|size|` +
	`mode|dir|file|path|(kube)?config|backend|endpoint|server|override|provider|gates)$`)

// EachFlag calls visit for each flag among the words, and returns the other words. An
// expression that may print flags is visited as the name of one.
func EachFlag(words []tree.Node, visit func(name string, value tree.Node)) (operands []string) {
	for i := 0; i < len(words); i++ {
		word := words[i]
		if !strings.HasPrefix(word.Text(), "-") || isShellOption(word.Text()) {
			if IsExpression(word.Text()) {
				visit(word.Text(), word)
			}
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
			if IsExpression(word.Text()) && !takesValue.MatchString(name) {
				visit(word.Text(), word)
			}
		default:
			word = word.WithText("true")
		}
		visit(strings.ReplaceAll(name, "_", "-"), word)
	}
	return operands
}

// isShellOption reports whether word is like "-c", "-exc" or "--", after which a program is named.
func isShellOption(word string) bool {
	return word == "--" || len(word) <= len("-euxc") && strings.Trim(word, "-ceuxl") == ""
}

// words returns the items of command and args, with any shell script among them
// split into its words.
func words(lists ...tree.Node) []tree.Node {
	var all []tree.Node
	for _, list := range lists {
		for item := range list.Items() {
			if len(all) >= maxWords {
				break
			}
			if text := item.Text(); strings.Contains(text, " --") || strings.Contains(text, "\n--") {
				all = append(all, ShellWords(item)...)
			} else {
				all = append(all, item)
			}
		}
	}
	return all
}

// maxWords is more than any command line has.
const maxWords = 100_000

// shellWord matches a word, with any spaces in its expressions.
var shellWord = regexp.MustCompile(`(\{\{[^{}]*\}\}|\S)+`)

// ShellWords splits a script into its first words, without quotes and comments.
func ShellWords(script tree.Node) []tree.Node {
	var all []tree.Node
	unquote := strings.NewReplacer(`"`, "", "'", "")
	for line := range script.Lines() {
		for _, word := range shellWord.FindAllString(line.Text(), maxWords) {
			if strings.HasPrefix(word, "#") || len(all) == maxWords {
				break
			}
			if word = strings.TrimRight(unquote.Replace(word), "\\;`"); word != "" {
				all = append(all, line.WithText(word))
			}
		}
	}
	return all
}

// IsOn reports whether a switch is given and is not false.
func (f Flags) IsOn(name string) bool { return f[name].Exists() && !f[name].IsFalse() }

// HasAny reports whether one of the names, which spaces separate, is given.
func (f Flags) HasAny(names string) bool {
	return slices.ContainsFunc(strings.Fields(names), func(name string) bool { return f[name].Exists() })
}
