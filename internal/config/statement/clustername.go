package statement

import (
	"fmt"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// SameCluster reports whether a document that gives its cluster's name is of
// the same cluster as the first that its tool had. If not, it is to be left out.
func (r *Recorder) SameCluster(tool plan.Component, name tree.Node) bool {
	if name.Text() == "" || field.IsPlaceholder(name.Text()) {
		return true
	}
	first, ok := r.set.names[tool]
	if !ok {
		r.set.names[tool] = name
	}
	if !ok || first.Text() == name.Text() {
		return true
	}
	r.Report(plan.SeverityError, plan.CodeSeveralClusters,
		fmt.Sprintf("the files describe more than one cluster: %s at %s, and %s at %s, which was left out",
			phrase.Quote(first.Text()), field.Source(first), phrase.Quote(name.Text()), field.Source(name)),
		"check each cluster's files separately", field.Source(name), field.Source(first))
	return false
}
