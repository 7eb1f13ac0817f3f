package reader

import (
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
)

// A Chart is what is known of the chart that some values are for.
type Chart struct {
	Name    string
	Version string // as it is written, if it is
	Partial bool   // it takes more values from elsewhere, so its defaults may not apply
}

// maxValuesDepth is how far down values are looked for, as under a subchart's
// name or in the releases of a helmfile.
const maxValuesDepth = 4

// helmValues reads a file that is, or holds, the values of a known chart.
func (c *Context) helmValues(doc tree.Node) bool { return c.nestedValues(doc, Chart{}, maxValuesDepth) }

func (c *Context) nestedValues(n tree.Node, from Chart, depth int) bool {
	understood := false
	for values := range n.Items() {
		if !values.IsMap() || isSchema(values) {
			continue
		}
		if c.Values(values, from) {
			understood = true
			continue
		}
		for key, inner := range values.Entries() {
			if key == "extraDeploy" || key == "extraObjects" { // Charts apply these as they are.
				for object := range inner.Items() {
					understood = c.object(object, KindOf(object)) || understood
				}
			} else if depth > 0 && (inner.IsMap() || inner.IsList()) && !isSubchartOff(inner) {
				understood = inner.Probe(func() bool { return c.nestedValues(inner, c.subchart(key, from), depth-1) }) || understood
			}
		}
	}
	return understood
}

// isSchema reports whether n is a JSON Schema, such as a chart's values.schema.json,
// whose properties have the keys of values.
func isSchema(n tree.Node) bool {
	return n.Get("properties").IsMap() && (n.HasAny("$schema") || n.Get("type").Text() == "object")
}

func isSubchartOff(values tree.Node) bool { return values.Get("enabled").IsFalse() }

// subchart trusts a key to name a chart only where that cannot add a default
// pool: many files have a "cilium" section that is not the chart's values.
func (c *Context) subchart(key string, parent Chart) Chart {
	if !c.offer(func(r Reader) bool { return slices.Contains(r.Subcharts, key) }) {
		key = ""
	}
	return Chart{Name: key, Partial: parent.Partial}
}

// Values reads the values of one chart.
func (c *Context) Values(values tree.Node, from Chart) bool {
	return values.IsMap() && c.offer(func(r Reader) bool { return r.Values != nil && r.Values(values, from) })
}

// helmRelease reads an object that installs a chart: Flux's, k3s's, Argo CD's
// or Cluster API's.
func (c *Context) helmRelease(doc tree.Node) bool {
	spec := doc.Get("spec")
	if sources := spec.Get("sources").Or(spec.Get("source")); sources.Exists() {
		understood := false
		for source := range sources.Items() {
			var version tree.Node
			if source.HasAny("chart") { // Otherwise the revision is Git's.
				version = source.Get("targetRevision")
			}
			understood = c.Release(source.Get("helm"), source.Get("chart"), version) || understood
		}
		return understood
	}
	name := doc.Get("metadata", "name")
	for _, n := range []tree.Node{spec.Get("chartRef", "name"), spec.Get("chartName"), spec.Get("chart"), spec.Get("chart", "name"), spec.Get("chart", "spec", "chart")} {
		if n.IsScalar() {
			name = n
		}
	}
	return c.Release(spec, name, spec.Get("chart", "spec", "version").Or(spec.Get("version")))
}

// Release reads the values that spec gives to the chart of that name and version.
func (c *Context) Release(spec, name, version tree.Node) bool {
	from := Chart{
		Name: path.Base(name.Text()), Version: version.Text(),
		Partial: spec.HasAny("valuesFrom", "valueFiles", "valuesSecrets"),
	}
	understood := false
	visit := func(values tree.Node) { understood = c.nestedValues(values, from, 1) || understood }
	for _, key := range []string{"values", "valuesObject", "valuesContent", "valuesTemplate"} {
		switch values := spec.Get(key); {
		case values.IsMap():
			visit(values)
		case c.offer(func(r Reader) bool { return slices.Contains(r.Charts, from.Name) }):
			c.Embedded(values, visit)
			understood = understood || values.Exists()
		default:
			values.Probe(func() bool {
				_ = values.Walk(visit) // Another chart's values need not be well formed.
				return understood
			})
		}
	}
	overrides := field.ExtraArgs(spec.Get("set").Or(spec.Get("parameters")))
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		if keys := strings.Split(strings.TrimSuffix(key, "[0]"), "."); len(keys) <= tree.MaxPathLength {
			visit(withoutBraces(overrides[key]).Under(keys...))
		}
	}
	return understood
}

// withoutBraces unwraps a list as Helm's --set takes it: "{a,b}".
func withoutBraces(n tree.Node) tree.Node {
	if text := n.Text(); strings.HasPrefix(text, "{") && !field.IsPlaceholder(text) {
		return n.WithText(strings.Trim(text, "{}"))
	}
	return n
}
