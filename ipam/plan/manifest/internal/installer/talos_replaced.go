package installer

import (
	"slices"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
)

// replacedSections lists the documents that Talos refuses beside the section of a
// machine config that they replace. See V1Alpha1ConflictValidate in siderolabs/talos
// pkg/machinery/config/types/k8s.
var replacedSections = []struct {
	kind    string
	section []string
}{
	{"KubeNetworkConfig", []string{"cluster", "network"}},
	{"KubeFlannelCNIConfig", []string{"cluster", "network"}},
	{"KubeProxyConfig", []string{"cluster", "proxy"}},
	{"KubeAPIServerConfig", []string{"cluster", "apiServer"}},
	{"KubeControllerManagerConfig", []string{"cluster", "controllerManager"}},
	{"KubeletConfig", []string{"machine", "kubelet"}},
}

func (r *talos) checkReplacedSections() {
	for _, replaced := range replacedSections {
		docs := slices.DeleteFunc(slices.Clone(r.documents), func(doc statement.Value) bool { return doc.At.Get("kind").Text() != replaced.kind })
		var sections []statement.Value
		for _, machine := range r.machines {
			if machine.At = machine.At.Get(replaced.section...); machine.Exists() {
				sections = append(sections, machine)
			}
		}
		isDeleted := func(v statement.Value) bool { return !kept(v.At).Exists() }
		if len(docs) == 0 || slices.ContainsFunc(slices.Concat(docs, sections), isDeleted) {
			continue
		}
		for _, section := range sections {
			i := slices.IndexFunc(docs, func(doc statement.Value) bool { return doc.At.File == section.At.File })
			r.reportReplaced(section, docs[max(i, 0)])
		}
	}
}

func (r *talos) reportReplaced(section, doc statement.Value) {
	severity, kind := plan.SeverityError, doc.At.Get("kind")
	switch {
	case section.At.File == doc.At.File:
	case section.Rank == statement.Config && doc.Rank == statement.Config: // They are for two machines.
		return
	case section.Rank == doc.Rank: // Two patches need not be for one.
		severity = plan.SeverityWarning
	}
	r.Report(severity, field.CodeFlagConflict, field.Label(section.At)+": Talos refuses this section beside a "+kind.Text()+" document",
		"move its settings to the documents that replace it, and remove it", field.Source(section.At), field.Source(kind))
}
