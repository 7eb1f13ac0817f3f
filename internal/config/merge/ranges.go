package merge

import (
	"maps"
	"slices"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/ipam/plan"
)

// A toolRanges is one tool's pod or service ranges, once its files are merged.
type toolRanges struct {
	statement.Value
	standing component.Statement
}

// ranges adds the pod or service ranges, and returns those that take precedence.
// Overridden ones are added too, since each component brings its own rules.
func (r merger) ranges(role plan.Role) statement.Value {
	subject := statement.Setting("the " + string(role) + " range")
	// A tolerant allocator's pools are separate objects, and displace any default.
	pooled := role == plan.RolePod && r.has(func(n plan.Network) bool { return n.Role == role && row(n).Pods == component.Object })
	var lead statement.Value
	var kept []toolRanges
	for _, t := range r.byTool(role, subject) {
		level := t.standing.Precedence()
		peer := slices.IndexFunc(kept, func(k toolRanges) bool { return k.standing.Precedence() == level && k.Differs(t.Value) })
		switch {
		case level == component.None:
		case level == component.Default && (pooled || lead.Exists()):
			if role == plan.RolePod && lead.Differs(t.Value) && kept[0].standing.Row.Pods == t.standing.Row.Pods { // Two installers suggest two clusters.
				r.Contradiction(plan.SeverityWarning, subject, lead, t.Value)
			}
			continue
		case peer >= 0:
			r.Contradiction(plan.SeverityError, subject, kept[peer].Value, t.Value)
			continue
		case !lead.Exists():
			lead = t.Value
		}
		kept = append(kept, t)
	}
	for _, t := range slices.Backward(kept) {
		r.Add(t.Networks...)
	}
	return lead
}

// byTool merges each tool's files separately, since a patch overrides only its
// own tool's config. The result is in order of precedence.
func (r merger) byTool(role plan.Role, subject statement.Setting) []toolRanges {
	values, rows := map[string][]statement.Value{}, map[string]*component.Row{}
	for _, list := range r.Lists {
		if tool := component.Of(list.Component).Tool; list.Role == role {
			values[tool], rows[tool] = append(values[tool], list.Value), component.Of(list.Component)
		}
	}
	var merged []toolRanges
	for _, tool := range slices.Sorted(maps.Keys(values)) {
		v, row := r.Merge(subject, values[tool], plan.SeverityError), rows[tool]
		merged = append(merged, toolRanges{v, component.Statement{
			Row: row, Service: role == plan.RoleService, Default: v.Rank == statement.Default, Name: row.PrimaryName,
		}})
	}
	slices.SortFunc(merged, func(a, b toolRanges) int { return component.Compare(a.standing, b.standing) })
	return merged
}
