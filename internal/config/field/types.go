package field

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// Types lists the fields of a format that a decoder takes in one type only. Each list
// has paths such as "spec.pools[].cidr" and "data.*", which spaces separate.
type Types struct {
	Decoder                                  string // as a message names it
	Lists, Mappings, Strings, Bools, Numbers string
	Others                                   []Type
}

// A Type is what a decoder takes at some paths.
type Type struct {
	Paths, Name string
	Is          func(tree.Node) bool
	Correct     func(tree.Node) string // if set, it gives a [Mistyped.Correction]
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
	for _, want := range append([]Type{
		{t.Mappings, "a mapping", tree.Node.IsMap, nil},
		{t.Lists, "a list", tree.Node.IsList, asList},
		{t.Strings, "a string", isString, asString},
		{t.Bools, "true or false", tree.Node.IsBool, asBool},
		WholeNumbers(t.Numbers, "a whole number of 32 bits", math.MinInt32, math.MaxInt32),
	}, t.Others...) {
		for path := range strings.FieldsSeq(want.Paths) {
			visitPath(doc, "", path, func(path string, n tree.Node) {
				if !want.Is(n) && !n.IsUntyped() && (!n.IsString() || !IsPlaceholder(n.Text())) && !n.HasAny("$patch") {
					found = append(found, Mistyped{path, n, p.refuseType(n, want, t.Decoder)})
				}
			})
		}
	}
	return found
}

func (p *Parser) refuseType(n tree.Node, want Type, decoder string) (correction string) {
	fix := "write " + want.Name
	switch {
	case slices.ContainsFunc(n.Texts(), func(text string) bool { return phrase.Excerpt(text) != text || IsPlaceholder(text) }):
	case n.IsEmpty():
		correction, fix = "null", "remove it"
	case want.Correct != nil:
		if correction = want.Correct(n); correction != "" && mayShow(n) {
			fix = "write " + correction
		} else if correction == asJSON(n.Text()) && n.IsScalar() {
			fix = "put it in quotes"
		}
	}
	why := decoder + " takes only " + want.Name + " here"
	if got := typeOf(n); got != "a number" || !strings.Contains(want.Name, "number") {
		why += ", not " + got
	}
	p.Refused(n.Unquoted(), why, fix)
	return correction
}

// mayShow reports whether n is plainly no secret, as a bare number in env or a ConfigMap can be.
func mayShow(n tree.Node) bool {
	_, isNumber := parseNumber(n.Text())
	if isNumber {
		return n.IsString()
	}
	return asBool(n) != "" || !slices.ContainsFunc(n.Texts(), func(text string) bool { return !phrase.IsAttempt(text) })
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
	case n.IsBool():
		return "a boolean"
	case n.IsString():
		return "a string"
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

func isString(n tree.Node) bool { return n.IsString() && !n.IsBool() }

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

// Numbers returns the type of the numbers that fits accepts.
func Numbers(paths, name string, fits func(float64) bool) Type {
	correct := func(n tree.Node) string {
		if value, ok := parseNumber(n.Text()); ok && n.IsScalar() && fits(value) {
			return strconv.FormatFloat(value, 'f', -1, 64)
		}
		return ""
	}
	return Type{paths, name, func(n tree.Node) bool { return !n.IsString() && correct(n) != "" }, correct}
}

// WholeNumbers returns the type of the integers from low to high.
func WholeNumbers(paths, name string, low, high float64) Type {
	return Numbers(paths, name, func(value float64) bool { return value == math.Trunc(value) && low <= value && value <= high })
}

func parseNumber(text string) (float64, bool) {
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return value, !math.IsInf(value, 0) && !math.IsNaN(value)
	}
	value, err := strconv.ParseInt(text, 0, 64)
	return float64(value), err == nil
}

// RequireJSON reports a file that reads as YAML, but not as the JSON that its tool takes.
func (p *Parser) RequireJSON(doc tree.Node, tool string) {
	if doc.IsLooseJSON() {
		p.Report(plan.SeverityError, plan.CodeRefusedValue, "the file is not valid JSON, so "+tool+" exits", JSONRemedy, Source(doc))
	}
}

// JSONRemedy turns YAML in flow style into JSON.
const JSONRemedy = "remove any comment or trailing comma, and put every key and string in double quotes"
