package manifest

import (
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// A chart is what is known of the chart that some values are for.
type chart struct {
	name    string
	partial bool // it takes more values from elsewhere, so its defaults may not apply
}

// maxValuesDepth is how far down values are looked for, as under a subchart's
// name or in the releases of a helmfile.
const maxValuesDepth = 4

// helmValues reads a file that is, or holds, the values of a known chart.
func (r *reader) helmValues(doc tree.Node) bool { return r.nestedValues(doc, chart{}, maxValuesDepth) }

func (r *reader) nestedValues(n tree.Node, from chart, depth int) bool {
	understood := false
	for values := range n.Items() {
		if !values.IsMap() {
			continue
		}
		if r.chartValues(values, from) {
			understood = true
			continue
		}
		for key, inner := range values.Entries() {
			if key == "extraDeploy" || key == "extraObjects" { // Charts apply these as they are.
				for object := range inner.Items() {
					understood = r.object(object, kindOf(object)) || understood
				}
			} else if depth > 0 && (inner.IsMap() || inner.IsList()) && !isSubchartOff(inner) {
				understood = r.nestedValues(inner, subchart(key, from), depth-1) || understood
			}
		}
	}
	return understood
}

func isSubchartOff(values tree.Node) bool { return values.Get("enabled").IsFalse() }

// subchart trusts a key to name a chart only where that cannot add a default
// pool: many files have a "cilium" section that is not the chart's values.
func subchart(key string, parent chart) chart {
	if key != rke2Cilium && key != "flannel" {
		key = ""
	}
	return chart{name: key, partial: parent.partial}
}

func (r *reader) chartValues(values tree.Node, from chart) bool {
	return values.IsMap() && (r.ciliumValues(values, from) || r.metalLBConfig(values) || r.calicoValues(values) ||
		r.kubeVIPValues(values) || r.flannelValues(values, from))
}

// helmRelease reads an object that installs a chart: Flux's, k3s's, Argo CD's
// or Cluster API's.
func (r *reader) helmRelease(doc tree.Node) bool {
	spec := doc.Get("spec")
	if sources := spec.Get("sources").Or(spec.Get("source")); sources.Exists() {
		understood := false
		for source := range sources.Items() {
			understood = r.release(source.Get("helm"), source.Get("chart")) || understood
		}
		return understood
	}
	name := doc.Get("metadata", "name")
	for _, n := range []tree.Node{spec.Get("chartRef", "name"), spec.Get("chartName"), spec.Get("chart"), spec.Get("chart", "name"), spec.Get("chart", "spec", "chart")} {
		if n.IsScalar() {
			name = n
		}
	}
	return r.release(spec, name)
}

func (r *reader) release(spec, name tree.Node) bool {
	from := chart{name: path.Base(name.Text()), partial: hasAny(spec, "valuesFrom", "valueFiles", "valuesSecrets")}
	understood := false
	visit := func(values tree.Node) { understood = r.nestedValues(values, from, 1) || understood }
	for _, key := range []string{"values", "valuesObject", "valuesContent", "valuesTemplate"} {
		switch values := spec.Get(key); {
		case values.IsMap():
			visit(values)
		case slices.Contains([]string{"cilium", rke2Cilium, "metallb", "tigera-operator", "kube-vip", "flannel"}, from.name):
			r.embedded(values, visit)
			understood = understood || values.Exists()
		default:
			_ = values.Walk(visit) // Another chart's values are not ours to judge.
		}
	}
	overrides := extraArgs(spec.Get("set").Or(spec.Get("parameters")))
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		if keys := strings.Split(strings.TrimSuffix(key, "[0]"), "."); len(keys) <= maxPathLength {
			visit(withoutBraces(overrides[key]).Under(keys...))
		}
	}
	return understood
}

// withoutBraces unwraps a list as Helm's --set takes it: "{a,b}".
func withoutBraces(n tree.Node) tree.Node {
	if text := n.Text(); strings.HasPrefix(text, "{") && !isPlaceholder(text) {
		return n.WithText(strings.Trim(text, "{}"))
	}
	return n
}
