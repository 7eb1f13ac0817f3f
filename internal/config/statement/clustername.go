package statement

import (
	"fmt"
	"slices"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// A clusterName is the name that a document gives its cluster, and the marks beside it.
type clusterName struct {
	tree.Node
	marks []tree.Node
}

// SameCluster reports whether a document that gives its cluster's name is of the same
// cluster as the first that its tool had. If not, it is to be left out. Where a name is
// only a label, pass the fields that tell clusters apart as marks: one has to differ too.
func (r *Recorder) SameCluster(tool plan.Component, name tree.Node, marks ...tree.Node) bool {
	if name.Text() == "" || field.IsPlaceholder(name.Text()) {
		return true
	}
	if slices.Contains([]plan.Component{plan.Eksctl, plan.Kops, plan.Kind, plan.OpenShift}, tool) {
		tool = plan.ClusterAPI // Each of these creates the whole cluster that it names.
	}
	first, ok := r.set.names[tool]
	if !ok {
		r.set.names[tool] = clusterName{name, marks}
	}
	if !ok || first.Text() == name.Text() || len(marks) > 0 && slices.EqualFunc(first.marks, marks, mayBeEqual) {
		return true
	}
	r.Report(plan.SeverityError, plan.CodeSeveralClusters,
		fmt.Sprintf("the files describe more than one cluster: %s at %s, and %s at %s, which was left out",
			phrase.Quote(first.Text()), field.Source(first.Node), phrase.Quote(name.Text()), field.Source(name)),
		"check each cluster's files separately", field.Source(name), field.Source(first.Node))
	return false
}

func mayBeEqual(a, b tree.Node) bool {
	return a.IsEmpty() || b.IsEmpty() || slices.ContainsFunc(slices.Concat(a.Texts(), b.Texts()), field.IsPlaceholder) || slices.Equal(a.Texts(), b.Texts())
}
