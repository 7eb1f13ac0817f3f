package installer

import (
	"encoding/json"
	"errors"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// savedPlan reads a plan.Cluster as JSON, which is what "design --json" and
// "show --json" print.
type savedPlan struct{ *reader.Context }

func newSavedPlan(c *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Signs: "networks+role+range"},
		Keys:  savedPlan{c}.read,
	}
}

func isSavedPlan(doc tree.Node) bool {
	networks := doc.Get("networks")
	for first := range networks.Items() {
		return networks.IsList() && first.HasAny("role") && first.HasAny("range")
	}
	return networks.IsList() && doc.HasAny("capacity")
}

func (r savedPlan) read(doc tree.Node) bool {
	if !isSavedPlan(doc) {
		return false
	}
	var c plan.Cluster
	if err := json.Unmarshal(doc.JSON(), &c); err != nil {
		r.Invalid(doc.Get("networks"), "the plan around it cannot be read: "+savedPlanFault(err), "fix the value, or write the plan again")
		return true
	}
	r.networks(c.Networks, doc.Get("networks"))
	places := slices.Collect(doc.Get("nodes").Items())
	for i, node := range c.Nodes {
		node.Source = placeOf(places, i, doc)
		r.AddNode(node)
	}
	for _, f := range c.Findings {
		r.Report(f.Severity, f.Code, f.Message, f.Fix, append(f.Sources, field.Source(doc))...)
	}
	for _, n := range c.Held {
		r.Hold(n.Name, n)
	}
	r.AddPoolsFile(c.PoolsFile, doc.Get("poolsFile"), statement.Entry{})
	r.Fallback(c, doc)
	return true
}

// networks states each at its place in this file. A component's pod or service
// ranges are one list, which other files may override or contradict.
func (r savedPlan) networks(networks []plan.Network, at tree.Node) {
	var lists []statement.Ranges
	places := slices.Collect(at.Items())
	for i, n := range networks {
		n.Source = placeOf(places, i, at)
		rank := component.Statement{Row: component.Of(n.Component), Service: n.Role == plan.RoleService, Name: n.Name}.Precedence()
		if n.Role != plan.RolePod && n.Role != plan.RoleService || rank == component.None || rank == component.Unknown ||
			rank == component.Object && n.Role == plan.RolePod {
			r.Add(n)
			continue
		}
		j := slices.IndexFunc(lists, func(list statement.Ranges) bool { return list.Component == n.Component && list.Role == n.Role })
		if j < 0 {
			j, lists = len(lists), append(lists, statement.Ranges{Value: statement.Value{At: at}, Component: n.Component, Role: n.Role})
		}
		if lists[j].Networks = append(lists[j].Networks, n); !n.Default {
			lists[j].Rank = statement.Config
		}
	}
	for _, list := range lists {
		list.Text = field.RangesText(list.Networks)
		r.PutRanges(list)
	}
}

// placeOf returns the place of an item. The decoder also takes a key in another
// case, whose items are not among these.
func placeOf(items []tree.Node, i int, parent tree.Node) plan.Source {
	if i < len(items) {
		parent = items[i]
	}
	return field.Source(parent)
}

// savedPlanFault describes an error of the decoder, whose own text may quote any value.
func savedPlanFault(err error) string {
	if wrong := new(json.UnmarshalTypeError); errors.As(err, &wrong) {
		return phrase.Printable(wrong.Field) + " has the wrong type"
	}
	if bad := new(cidr.ParseError); errors.As(err, &bad) {
		return phrase.Quote(bad.Input) + " is not a range"
	}
	return "an address, version or order in it is malformed"
}
