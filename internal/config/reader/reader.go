// Package reader routes documents to the readers that know them. It opens what
// only wraps other config: lists, ConfigMaps, workloads and Helm releases.
package reader

import (
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
)

// A Reader knows one tool's formats. It keeps its own state, and only emits
// statements. Every hook is optional, and one with a result reports whether the
// input was its own.
type Reader struct {
	Kinds  []Kind                          // documents that state their kind
	Object func(tree.Node, GroupKind) bool // those whose kind is in no reader's Kinds
	Keys   func(tree.Node) bool            // documents with no kind, which are told by their keys
	Item   func(tree.Node) bool            // items of a list, before anything else

	// A ConfigMap may hold any text, so Keys sees its entries only with InConfigMap.
	InConfigMap bool
	ConfigMap   func(name string, data tree.Node) bool
	// Entry reports whether the tool has to be able to decode an entry of a
	// ConfigMap, and the kind that it has if it does not say.
	Entry func(configMap, key, text string) (kind string, ok bool)

	Container func(Container) bool

	Values    func(tree.Node, Chart) bool // of a Helm chart
	Charts    []string                    // whose values have to decode
	Subcharts []string                    // which a key of that name is trusted to be

	Marks Marks

	// Finish emits what depends on all of the tool's own files. No reader's
	// Finish depends on another's.
	Finish func()
}

// A Kind is some kinds of object and the function that reads them.
type Kind struct {
	read   func(tree.Node) bool
	names  string
	groups []string
}

// On returns a Kind for each of the names, which spaces separate, in each API group.
func On(read func(tree.Node), names string, groups ...string) Kind {
	return Kind{func(doc tree.Node) bool { read(doc); return true }, names, groups}
}

// A GroupKind is a type of object. Its Group is empty for Kubernetes' core, for
// Talos, and where apiVersion is left out.
type GroupKind struct{ Group, Kind string }

// KindOf returns the type of doc.
func KindOf(doc tree.Node) GroupKind {
	group, _, ok := strings.Cut(doc.Get("apiVersion").Text(), "/")
	if !ok {
		group = ""
	}
	return GroupKind{group, doc.Get("kind").Text()}
}

// A Context is what readers work with. It takes their statements, and routes the
// documents that they find embedded in their own.
type Context struct {
	*statement.Recorder
	// In is the entry of a ConfigMap that is being read, if any.
	In statement.Entry
	// Variables holds those of Ansible, from all the files.
	Variables *template.Variables
	// ReadVariables names those that were read as a whole config, so that a template need not be.
	ReadVariables map[string]bool

	readers  []Reader
	kinds    map[GroupKind]func(tree.Node) bool
	known    []GroupKind // the keys of kinds, in order
	wrapping int         // how many of those, at the start, only wrap other config
	marks    *vocabulary

	hosted []Container     // control planes that may be another cluster's
	dumps  map[string]bool // the files that hold a Node, or anything in kube-system
}

// NewContext returns a Context with the readers that the functions make. Where
// two could read an input, the first does.
func NewContext(to *statement.Recorder, readers ...func(*Context) Reader) *Context {
	c := &Context{Recorder: to, ReadVariables: map[string]bool{}, kinds: map[GroupKind]func(tree.Node) bool{}, dumps: map[string]bool{}}
	c.addKinds(c.wrappers())
	c.wrapping = len(c.known)
	for _, newReader := range readers {
		r := newReader(c)
		c.readers = append(c.readers, r)
		c.addKinds(r.Kinds)
	}
	return c
}

func (c *Context) addKinds(kinds []Kind) {
	for _, k := range kinds {
		for name := range strings.FieldsSeq(k.names) {
			for _, group := range k.groups {
				c.kinds[GroupKind{group, name}], c.known = k.read, append(c.known, GroupKind{group, name})
			}
		}
	}
}

// Finish tells the readers that all documents have been read.
func (c *Context) Finish() {
	for _, container := range c.hosted {
		if !c.dumps[container.File] {
			c.container(container)
		}
	}
	for _, r := range c.readers {
		if r.Finish != nil {
			r.Finish()
		}
	}
}

// offer calls read with each reader until one takes the input.
func (c *Context) offer(read func(Reader) bool) bool { return slices.ContainsFunc(c.readers, read) }
