package statement

import (
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/ipam/plan"
)

// A Program is a container of a component, in a Pod or in the template of a workload.
type Program struct {
	Component  plan.Component
	Flags      field.Flags
	IsPod      bool
	Scheduled  bool     // it is a Pod on a node, and so comes from a dump
	Ready      *bool    // of a workload, whether any pod is; nil if it has no status
	Created    string   // in RFC 3339, as an API server writes it, so that times sort as text
	ConfigMaps []string // that it may read, each as "namespace/name"
}

// AddProgram records a program.
func (r *Recorder) AddProgram(p Program) { r.set.Programs = append(r.set.Programs, p) }

// ConfigMapEdited records when the ConfigMap "namespace/name" last changed, or "" if that is unknown.
func (r *Recorder) ConfigMapEdited(name, at string) {
	if r.set.Edited == nil {
		r.set.Edited = map[string]string{}
	}
	if earlier, repeated := r.set.Edited[name]; !repeated || earlier != "" && (at == "" || at > earlier) {
		r.set.Edited[name] = at
	}
}

// All returns every value that a file gives to the setting.
func (s Settings) All(setting Setting) []Value { return s.values[setting] }
