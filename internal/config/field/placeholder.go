package field

import (
	"cmp"
	"regexp"
	"strings"

	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// DownwardAPI stands for a variable that the kubelet sets from a field of the
// pod. Its value is unknown, but there is nothing for the user to fill in.
const DownwardAPI = "$(downward-api)"

// RenderRemedy closes the gap of a placeholder.
const RenderRemedy = "render the template, or fill in the value, and check again"

// Usable reports whether n is a scalar that is not a placeholder. It adds a gap for a
// placeholder, and a finding for a list or a mapping.
func (p *Parser) Usable(n tree.Node) bool {
	switch text := n.Text(); {
	case !n.Exists():
	case !n.IsScalar():
		p.Invalid(n, "a list or mapping stands where one value belongs", "write the value by itself; check the indentation, and for a space after a colon")
	case strings.Contains(text, DownwardAPI) && !IsPlaceholder(strings.ReplaceAll(text, DownwardAPI, "")):
	case IsPlaceholder(text):
		p.Unresolved(Unread(Source(n), text))
	default:
		return true
	}
	return false
}

// Unread returns the gap for a field that has a placeholder.
func Unread(at plan.Source, placeholder string) plan.Gap {
	g := plan.Gap{Check: plan.GapUnresolvedValue, Fix: RenderRemedy, Sources: []plan.Source{at}}
	if strings.Contains(placeholder, template.Conditional) {
		g.Reason = at.String() + ": " + phrase.Printable(at.Field) + " is set in a conditional or a loop, so it was not checked"
		return g
	}
	placeholder = template.AsWritten(placeholder)
	for _, ref := range shellVariable.FindAllStringSubmatch(phrase.Excerpt(placeholder)+"}", -1) { // An excerpt ends before a default.
		g.Variables = append(g.Variables, ref[1])
	}
	g.Variables = distinct.Values(g.Variables)
	g.Reason = at.String() + ": " + phrase.Printable(at.Field) + " is " + phrase.Quote(placeholder) + ": a placeholder, so it was not checked"
	return g
}

var (
	// variable matches a reference to a variable.
	variable      = regexp.MustCompile(`\$\{[^}]*\}|\$\([^)]*\)|\$\w+|\{\{[^}]*\}\}|\$?‹[^›]*›`)
	shellVariable = regexp.MustCompile(`\$\{(\w{1,64})(\.\.\.|[}:=-])`)
)

// IsPlaceholder recognizes what shells, Helm, Jinja, sed scripts, SOPS and
// redactors leave where a value belongs.
func IsPlaceholder(text string) bool {
	for _, mark := range []string{"$", "{{", "{%", "%{", "#{", "***", "ENC[", "__", template.Mark} {
		if strings.Contains(text, mark) {
			return true
		}
	}
	enclosed := strings.Contains(text, "<") && strings.Contains(text, ">") || strings.Count(text, "@") > 1 || strings.Count(text, "%") > 1
	shouted := strings.Contains(text, "_") && text == strings.ToUpper(text)
	return enclosed || shouted
}

// IsExpression reports whether text is nothing but variables, which may stand for any YAML.
func IsExpression(text string) bool {
	return IsPlaceholder(text) && strings.TrimSpace(variable.ReplaceAllString(text, "")) == ""
}

// Unresolved adds a gap, unless its first place has one.
func (p *Parser) Unresolved(g plan.Gap) {
	p.unread = cmp.Or(p.unread, g.Sources[0])
	if id := (findingID{at: g.Sources[0]}); !p.reported[id] && p.Keep(PerRange) {
		p.reported[id] = true
		p.gaps = append(p.gaps, g)
	}
}

// A meaning is what a field is for, as far as its gap is concerned.
type meaning struct {
	role  plan.Role
	minor bool
}

// MarkMinor says that a placeholder at n cannot change a verdict, as one host's address cannot.
func (p *Parser) MarkMinor(n tree.Node) { p.mark(n, meaning{minor: true}) }

// MarkRange says that a placeholder at n stands for ranges of that role.
func (p *Parser) MarkRange(n tree.Node, role plan.Role) {
	if role == plan.RolePod || role == plan.RoleService {
		p.mark(n, meaning{role: role})
	}
}

func (p *Parser) mark(n tree.Node, m meaning) {
	for item := range n.Items() {
		if IsPlaceholder(item.Text()) {
			p.meanings[Source(item)] = m
		}
	}
}

// Gaps returns what could not be read.
func (p *Parser) Gaps() []plan.Gap {
	for i, g := range p.gaps {
		if m, ok := p.meanings[g.Sources[0]]; ok {
			p.gaps[i].Role, p.gaps[i].Minor = m.role, m.minor
		}
	}
	return p.gaps
}
