package manifest

import (
	"cmp"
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

var (
	// addressSection matches the path of a section, or of its switch, that may hold addresses which have no default.
	addressSection = regexp.MustCompile(`(^|\.)(spec|data|values|platform|baremetal|vsphere|network|interfaces|ipam|containers|template|` +
		`metallb_config|address_pools(\.[^.]+)?|dualStack(\.enabled)?|apiServer|controllerManager|kubeProxy|nodeRegistration)$|` +
		`^(machine\.kubelet|cluster\.(apiServer|controllerManager|proxy))(\.extraArgs)?$`)
	// settingsSection matches the path of another in which one more key may be a setting that is checked.
	settingsSection = regexp.MustCompile(`^(|cluster|machine|networking|ipvs|env)$|\.containers\[\d+\]$`)
)

// findOpenSections records those at or below n, by their line: that of any key that they lack.
func (r *reading) findOpenSections(n tree.Node) {
	add := func(placeholder string, hides bool) {
		if !field.IsExpression(placeholder) {
			return
		}
		at := plan.Source{File: n.File, Line: n.Line}
		r.open[at] = append(r.open[at], openSection{n, placeholder})
		if hides {
			r.hidden = append(r.hidden, openSection{n, placeholder})
		}
	}
	if strings.Contains(n.Get("kind").Text(), "L2") { // An announcement has no address.
		return
	}
	continued := r.literals[n.File].Continued[n.Line]
	if n.IsList() {
		for item := range n.Items() {
			r.findOpenSections(item)
		}
		add(continued, continued != "" && addressText.Match(n.JSON()))
		return
	}
	add(n.Text(), field.IsExpression(n.Text()) && addressSection.MatchString(n.Field))
	for key, value := range n.Entries() {
		r.findOpenSections(value)
		add(key, field.IsExpression(key) && holdsSettings(n))
	}
	if n.IsMap() && n.Field != "" {
		add(continued, continued != "" && holdsSettings(n))
	}
	if n.Get("kind").Text() == "ClusterConfiguration" {
		r.podSubnets = append(r.podSubnets, field.Source(n.Get("networking", "podSubnet")))
	}
}

func holdsSettings(n tree.Node) bool {
	return addressSection.MatchString(n.Field) || settingsSection.MatchString(n.Field)
}

// isOpen reports whether a field is missing from a section in which a placeholder may supply it.
// One that names a variable which was read supplies nothing new.
func (r *reading) isOpen(at plan.Source) bool {
	return slices.ContainsFunc(r.open[plan.Source{File: at.File, Line: at.Line}], func(section openSection) bool {
		rest, isBelow := strings.CutPrefix(at.Field, section.Field+".")
		key, _, _ := strings.Cut(strings.ReplaceAll(rest, "[", "."), ".")
		lacks := (isBelow || section.Field == "") && key != "" && !section.Get(key).Exists()
		return lacks && !r.wasRead(section)
	})
}

func (r *reading) wasRead(s openSection) bool {
	return r.ReadVariables[strings.Trim(s.placeholder, "‹›")]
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

// reportHidden adds a gap for each placeholder that may add to a section with addresses, unless
// that section's line has one. Of the sections that it may continue, the innermost is named.
func (r *reading) reportHidden(c *plan.Cluster) {
	lines := map[plan.Source]bool{}
	for _, g := range c.Gaps {
		for _, at := range g.Sources {
			lines[plan.Source{File: at.File, Line: at.Line}] = true
		}
	}
	named := map[variableUse]bool{}
	for _, s := range r.hidden {
		at, use := field.Source(s.Node), variableUse{s.File, s.placeholder}
		switch {
		case lines[plan.Source{File: s.File, Line: s.Line}], r.wasRead(s):
		case s.IsScalar():
			c.Gaps = append(c.Gaps, field.Unread(at, s.placeholder))
		case !named[use]:
			named[use] = true
			c.Gaps = append(c.Gaps, plan.Gap{
				Check: plan.GapUnresolvedValue, Role: r.roleOf(s.Node), Sources: []plan.Source{at}, Fix: field.RenderRemedy,
				Reason: at.String() + ": a template may add to " + phrase.Printable(cmp.Or(at.Field, "this document")) + ", so not all of it was checked",
			})
		}
	}
}

// roleOf returns that of the ranges under the key of n, if they are the pods' or the Services'.
func (r *reading) roleOf(n tree.Node) plan.Role {
	switch m := r.Mentions([]byte(n.Field[strings.LastIndex(n.Field, ".")+1:])); {
	case m.Pods:
		return plan.RolePod
	case m.Services:
		return plan.RoleService
	}
	return ""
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
