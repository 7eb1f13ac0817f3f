package manifest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// An openSection is a mapping that may have more keys than are written, since a placeholder
// stands for some of them or for all.
type openSection struct {
	tree.Node
	placeholder string
}

// findOpenSections records those at or below n, by their line: that of any key that they lack.
func (r *reading) findOpenSections(n tree.Node) {
	add := func(placeholder string) {
		at := plan.Source{File: n.File, Line: n.Line}
		r.open[at] = append(r.open[at], openSection{n, placeholder})
	}
	switch {
	case n.IsList():
		for item := range n.Items() {
			r.findOpenSections(item)
		}
	case n.IsMap():
		for key, value := range n.Entries() {
			if field.IsExpression(key) {
				add(key)
			}
			r.findOpenSections(value)
		}
	case field.IsExpression(n.Text()):
		add(n.Text())
	}
}

// supplier returns the placeholder that may supply a missing field.
func (r *reading) supplier(at plan.Source) (string, bool) {
	for _, section := range r.open[plan.Source{File: at.File, Line: at.Line}] {
		rest, below := strings.CutPrefix("."+at.Field, strings.TrimSuffix("."+section.Field, ".")+".")
		if key, _, _ := strings.Cut(rest, "."); below && key != "" && !section.Get(strings.Split(key, "[")[0]).Exists() {
			return section.placeholder, true
		}
	}
	return "", false
}

// addressSwitch matches the name of a switch on which ranges depend.
var addressSwitch = regexp.MustCompile(`(?i)ipv[46]|dual_?stack|cidr|ipam|pools?$`)

// reportSwitches adds a gap for each such switch that is a placeholder, and was taken to be off.
func (r *reading) reportSwitches() {
	for _, file := range slices.Sorted(maps.Keys(r.repeats)) {
		for _, doc := range r.repeats[file] {
			for _, n := range doc.Switches {
				keys := strings.Split(strings.TrimSuffix(n.Field, ".enabled"), ".")
				if name := keys[len(keys)-1]; field.IsPlaceholder(n.Text()) && addressSwitch.MatchString(name) {
					if r.Usable(n); !field.SameWord(name, "dualStack") {
						r.MarkRange(n, plan.RolePod)
					}
				}
			}
		}
	}
}

// withholdGuesses takes out of c what rests on something that was not read, and adds the gaps.
func (r *reading) withholdGuesses(c *plan.Cluster) {
	unknownPods := map[string]bool{} // by file
	for _, g := range c.Gaps {
		if g.Role == plan.RolePod && len(g.Sources) > 0 {
			unknownPods[g.Sources[0].File] = true
		}
	}
	added := map[plan.Source]bool{}
	addGap := func(at plan.Source, role plan.Role) bool {
		placeholder, ok := r.supplier(at)
		if ok && !added[at] {
			g := field.Unread(at, placeholder)
			g.Role, g.Reason = role, at.String()+": a template may set "+phrase.Printable(at.Field)+", so it was not checked"
			c.Gaps, added[at] = append(c.Gaps, g), true
		}
		return ok
	}
	isGuess := func(n plan.Network) bool {
		return (n.Role == plan.RolePod || n.Role == plan.RoleService) && (r.unread[n.Role] || addGap(n.Source, n.Role))
	}
	c.DefaultPools = slices.DeleteFunc(c.DefaultPools, func(p plan.DefaultPool) bool {
		if !isGuess(p.Pool) && !unknownPods[p.Pool.Source.File] {
			return false
		}
		c.Networks = slices.DeleteFunc(c.Networks, func(n plan.Network) bool { return n.Default && n.Component == p.Pool.Component && n.Range == p.Current })
		return true
	})
	c.Networks = slices.DeleteFunc(c.Networks, func(n plan.Network) bool { return n.Default && isGuess(n) })
	if r.unread[plan.RolePod] { // These say that there is no pod range.
		c.CNI.Installing, c.AllocatorFlags.Allocate = false, false
	}
	// A workload is judged by what it lacks.
	c.Bootstrap = slices.DeleteFunc(c.Bootstrap, func(w plan.Workload) bool { return r.literals[w.Source.File].Partial })
	c.Findings = slices.DeleteFunc(c.Findings, func(f plan.Finding) bool {
		return slices.ContainsFunc(f.Sources, func(at plan.Source) bool { return r.literals[at.File].IsConditional(at.Line) || addGap(at, "") })
	})
	r.explainVariables(c.Gaps)
	c.Gaps = slices.Concat(c.Gaps, r.templates, r.doubts)
	if len(r.vendored) > 0 {
		c.Gaps = append(c.Gaps, plan.Gap{
			Check: plan.GapUnresolvedValue, Minor: true, Sources: r.vendored,
			Reason: phrase.List(r.vendored, plan.Source.String) + ": of a tool's own chart or playbook, only the values are read, not the templates",
			Fix:    "if you have changed them, render them, and check the output",
		})
	}
}
