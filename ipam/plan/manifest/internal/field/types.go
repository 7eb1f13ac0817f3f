package field

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// Types lists the fields of a format that a decoder takes in one type only. Each list
// has paths such as "spec.pools[].cidr" and "data.*", which spaces separate.
type Types struct {
	Decoder                                             string // as a message names it
	Lists, Mappings, Strings, Bools, Numbers, Durations string
}

// APIServer decodes every Kubernetes object.
const APIServer = "the API server"

// A Mistyped is a value of a type that its decoder refuses.
type Mistyped struct {
	Path       string
	At         tree.Node
	Correction string // the same in the right type, as JSON, if the meaning is plain
}

// CheckTypes reports the values in doc that have another type, and returns them.
func (p *Parser) CheckTypes(doc tree.Node, t Types) (found []Mistyped) {
	for _, kind := range []struct {
		paths, name string
		is          func(tree.Node) bool
		correct     func(tree.Node) string
	}{
		{t.Mappings, "a mapping", tree.Node.IsMap, func(tree.Node) string { return "" }},
		{t.Lists, "a list", tree.Node.IsList, asList},
		{t.Strings, "a string", tree.Node.IsString, asString},
		{t.Bools, "true or false", tree.Node.IsBool, asBool},
		{t.Numbers, "a whole number", isWholeNumber, asNumber},
		{t.Durations, `a duration such as "30s"`, isDuration, asDuration},
	} {
		for path := range strings.FieldsSeq(kind.paths) {
			visitPath(doc, "", path, func(path string, n tree.Node) {
				if kind.is(n) || IsPlaceholder(n.Text()) && !n.IsList() || n.HasAny("$patch") {
					return
				}
				m, fix := Mistyped{path, n, kind.correct(n)}, "write "+kind.name
				switch {
				case slices.ContainsFunc(n.Texts(), func(text string) bool { return phrase.Excerpt(text) != text || IsPlaceholder(text) }):
					m.Correction = ""
				case n.IsEmpty():
					m.Correction, fix = "null", "remove it"
				case m.Correction != "" && mayShow(n):
					fix = "write " + m.Correction
				}
				p.Refused(n.Unquoted(), t.Decoder+" takes only "+kind.name+" here, not "+typeOf(n), fix)
				found = append(found, m)
			})
		}
	}
	return found
}

// mayShow reports whether n is plainly no secret.
func mayShow(n tree.Node) bool {
	return phrase.IsAttempt(n.Text()) || asBool(n) != "" || asNumber(n) != ""
}

// visitPath calls visit with each value that exists at the rest of a path.
func visitPath(n tree.Node, done, rest string, visit func(path string, n tree.Node)) {
	key, rest, _ := strings.Cut(rest, ".")
	switch name, isList := strings.CutSuffix(key, "[]"); {
	case !n.Exists():
	case key == "":
		visit(done[1:], n)
	case key == "*":
		for name, value := range n.Entries() {
			visitPath(value, done+"."+name, rest, visit)
		}
	case isList:
		for item := range n.Get(name).Items() {
			visitPath(item, done+"."+key, rest, visit)
		}
	default:
		visitPath(n.Get(key), done+"."+key, rest, visit)
	}
}

func typeOf(n tree.Node) string {
	switch {
	case n.IsList():
		return "a list"
	case n.IsMap():
		return "a mapping"
	case n.IsString():
		return "a string"
	case n.IsBool():
		return "a boolean"
	}
	return "a number"
}

func asJSON[T string | []string](value T) string {
	text, _ := json.Marshal(value) // Strings always encode.
	return string(text)
}

func asList(n tree.Node) string {
	if !n.IsString() {
		return ""
	}
	return asJSON(SplitList(n.Text()))
}

func asString(n tree.Node) string {
	if slices.Contains(n.Texts(), "") {
		return ""
	}
	return asJSON(strings.Join(n.Texts(), ","))
}

func asBool(n tree.Node) string {
	if !n.IsScalar() || !n.IsTrue() && !n.IsFalse() {
		return ""
	}
	return strconv.FormatBool(n.IsTrue())
}

func asNumber(n tree.Node) string {
	if value, err := strconv.Atoi(n.Text()); err == nil && n.IsScalar() {
		return strconv.Itoa(value)
	}
	return ""
}

func isWholeNumber(n tree.Node) bool {
	_, fraction, _ := strings.Cut(n.Text(), ".")
	return n.IsScalar() && !n.IsString() && !n.IsBool() && strings.Trim(fraction, "0") == ""
}

// duration matches what time.ParseDuration takes.
var duration = regexp.MustCompile(`^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$`)

func isDuration(n tree.Node) bool { return n.IsString() && duration.MatchString(n.Text()) }

func asDuration(n tree.Node) string {
	if n.IsScalar() && n.Text() == "0" { // Any other number needs a unit.
		return `"0s"`
	}
	return ""
}

// RequireJSON reports a file that reads as YAML, but not as the JSON that its tool takes.
func (p *Parser) RequireJSON(doc tree.Node, tool string) {
	if doc.IsLooseJSON() {
		p.Report(plan.SeverityError, plan.CodeRefusedValue, "the file is not valid JSON, so "+tool+" exits", JSONRemedy, Source(doc))
	}
}

// JSONRemedy turns YAML in flow style into JSON.
const JSONRemedy = "remove any comment or trailing comma, and put every key and string in double quotes"
