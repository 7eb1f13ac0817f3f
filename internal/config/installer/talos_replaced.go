package installer

import (
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// A replacement is a kind of document, and the section of a machine config that it replaces.
type replacement struct {
	kind    string
	section []string
}

// replacements lists those that Talos refuses together. See V1Alpha1ConflictValidate
// in siderolabs/talos pkg/machinery/config/types/k8s.
var replacements = []replacement{
	{"KubeNetworkConfig", []string{"cluster", "network"}},
	{"KubeFlannelCNIConfig", []string{"cluster", "network"}},
	{"KubeProxyConfig", []string{"cluster", "proxy"}},
	{"KubeAPIServerConfig", []string{"cluster", "apiServer"}},
	{"KubeControllerManagerConfig", []string{"cluster", "controllerManager"}},
	{"KubeletConfig", []string{"machine", "kubelet"}},
}

func deletesSection(patch tree.Node) bool {
	return slices.ContainsFunc(replacements, func(old replacement) bool { return patch.Get(old.section...).HasAny("$patch") })
}

func (r *talos) checkReplacedSections() {
	wholeConfigs := 0
	for _, machine := range r.machines {
		if machine.Rank == statement.Config {
			wholeConfigs++
		}
	}
	for _, old := range replacements {
		sections, docs := r.bothForms(old)
		byFile := map[string]statement.Value{}
		for _, doc := range docs {
			byFile[doc.At.File] = doc
		}
		for _, section := range sections {
			severity := plan.SeverityError
			doc, together := byFile[section.At.File]
			if !together {
				if doc = docs[0]; section.Rank == statement.Config && doc.Rank == statement.Config {
					continue // They are for two machines.
				}
				if section.Rank == doc.Rank || wholeConfigs > 1 { // A patch may be for another machine.
					severity = plan.SeverityWarning
				}
			}
			r.Report(severity, plan.CodeFlagConflict, field.Label(section.At)+": Talos refuses this section beside a "+old.kind+" document",
				"move its settings to the documents that replace it, and remove it", field.Source(section.At), field.Source(doc.At.Get("kind")))
		}
	}
}

// bothForms returns the old sections and the new documents, or nothing unless there
// are documents and no patch deletes either.
func (r *talos) bothForms(old replacement) (sections, docs []statement.Value) {
	docs = slices.DeleteFunc(slices.Clone(r.documents), func(doc statement.Value) bool { return doc.At.Get("kind").Text() != old.kind })
	for _, machine := range r.machines {
		if machine.At = machine.At.Get(old.section...); machine.Exists() {
			sections = append(sections, machine)
		}
	}
	isDeleted := func(v statement.Value) bool { return !kept(v.At).Exists() }
	if len(docs) == 0 || r.removed["/"+strings.Join(old.section, "/")] || slices.ContainsFunc(slices.Concat(docs, sections), isDeleted) {
		return nil, nil
	}
	return sections, docs
}
