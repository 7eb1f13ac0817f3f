package manifest

import (
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// An openSection is a mapping that may have more keys than are written, since a
// placeholder stands for some of them or for all.
type openSection struct {
	tree.Node
	placeholder string
}

// addressSection matches the path of a section, or of its switch, that may hold addresses which have no default.
var addressSection = regexp.MustCompile(`(^|\.)(spec|data|values|platform|baremetal|vsphere|network|interfaces|ipam|containers|template|` +
	`metallb_config|address_pools(\.[^.]+)?|dualStack(\.enabled)?)$`)

// findOpenSections records those at or below n, by their line: that of any key that they lack.
func (r *reading) findOpenSections(n tree.Node) {
	add := func(placeholder string) {
		if at := (plan.Source{File: n.File, Line: n.Line}); field.IsExpression(placeholder) {
			r.open[at] = append(r.open[at], openSection{n, placeholder})
		}
	}
	if strings.Contains(n.Get("kind").Text(), "L2") { // An announcement has no address.
		return
	}
	if n.IsList() {
		for item := range n.Items() {
			r.findOpenSections(item)
		}
		return
	}
	add(n.Text())
	if field.IsExpression(n.Text()) && addressSection.MatchString(n.Field) {
		r.hidden = append(r.hidden, n)
	}
	for key, value := range n.Entries() {
		add(key)
		r.findOpenSections(value)
	}
	if n.Get("kind").Text() == "ClusterConfiguration" {
		r.podSubnets = append(r.podSubnets, field.Source(n.Get("networking", "podSubnet")))
	}
}

// isOpen reports whether a field is missing from a section in which a placeholder may supply it.
// One that names a variable which was read supplies nothing new.
func (r *reading) isOpen(at plan.Source) bool {
	return slices.ContainsFunc(r.open[plan.Source{File: at.File, Line: at.Line}], func(section openSection) bool {
		rest, isBelow := strings.CutPrefix(at.Field, section.Field+".")
		key, _, _ := strings.Cut(strings.ReplaceAll(rest, "[", "."), ".")
		lacks := (isBelow || section.Field == "") && key != "" && !section.Get(key).Exists()
		return lacks && !r.ReadVariables[strings.Trim(section.placeholder, "‹›")]
	})
}

// withholdGuesses takes out of c what rests on something that was not read, and adds the gaps.
func (r *reading) withholdGuesses(c *plan.Cluster) {
	r.explainVariables(c.Gaps)
	unknownPods := map[string]bool{} // by file
	for _, g := range c.Gaps {
		if g.Role == plan.RolePod && len(g.Sources) > 0 {
			unknownPods[g.Sources[0].File] = true
		}
	}
	reported := map[plan.Source]bool{}
	mayBeSet := func(at plan.Source, role plan.Role) bool {
		if !reported[at] && r.isOpen(at) {
			reported[at] = true
			c.Gaps = append(c.Gaps, plan.Gap{
				Check: plan.GapUnresolvedValue, Role: role, Sources: []plan.Source{at}, Fix: field.RenderRemedy,
				Reason: at.String() + ": a template may set " + phrase.Printable(at.Field) + ", so it was not checked",
			})
		}
		return reported[at]
	}
	for _, at := range r.podSubnets { // It has no default, but without it kubeadm turns node IPAM off.
		if mayBeSet(at, plan.RolePod) {
			r.unread[plan.RolePod] = true
		}
	}
	isGuess := func(n plan.Network) bool {
		return (n.Role == plan.RolePod || n.Role == plan.RoleService) && (r.unread[n.Role] || mayBeSet(n.Source, n.Role))
	}
	c.DefaultPools = slices.DeleteFunc(c.DefaultPools, func(p plan.DefaultPool) bool {
		if file := p.Pool.Source.File; !isGuess(p.Pool) && !unknownPods[file] && !r.literals[file].Partial {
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
		return slices.ContainsFunc(f.Sources, func(at plan.Source) bool { return r.literals[at.File].IsConditional(at.Line) || mayBeSet(at, "") })
	})
	r.reportHidden(c)
	c.Gaps = append(c.Gaps, r.unreadGaps...)
	markPartial(c)
	if len(r.vendored) > 0 {
		c.Gaps = append(c.Gaps, plan.Gap{
			Check: plan.GapUnresolvedValue, Minor: true, Sources: r.vendored,
			Reason: phrase.List(r.vendored, plan.Source.String) + ": of a known playbook, only the variables are read, not the templates",
			Fix:    "if you have changed them, render them, and check the output",
		})
	}
}

// reportHidden adds a gap for each section with addresses that is only a placeholder, unless its line has one.
func (r *reading) reportHidden(c *plan.Cluster) {
	lines := map[plan.Source]bool{}
	for _, g := range c.Gaps {
		for _, at := range g.Sources {
			lines[plan.Source{File: at.File, Line: at.Line}] = true
		}
	}
	for _, n := range r.hidden {
		if !lines[plan.Source{File: n.File, Line: n.Line}] {
			c.Gaps = append(c.Gaps, field.Unread(field.Source(n), n.Text()))
		}
	}
}

// markPartial marks the gaps of a range whose file also has ranges that were read.
func markPartial(c *plan.Cluster) {
	type place struct {
		role plan.Role
		file string
	}
	stated := map[place]bool{}
	for _, n := range c.Networks {
		if use := component.Of(n.Component).PodUse; !n.Default && (use == component.Allocates || use == component.OwnPool) {
			stated[place{n.Role, n.Source.File}] = true
		}
	}
	for i, g := range c.Gaps {
		if len(g.Sources) > 0 && stated[place{g.Role, g.Sources[0].File}] {
			c.Gaps[i].Partial = true
		}
	}
}
