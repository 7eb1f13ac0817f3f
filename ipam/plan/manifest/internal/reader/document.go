package reader

import (
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// Document reads doc, and reports whether any of it was understood.
func (c *Context) Document(doc tree.Node) bool {
	switch k := KindOf(doc); {
	case doc.IsList():
		return c.items(doc, GroupKind{})
	case strings.HasSuffix(k.Kind, "List"), c.kinds[k] == nil && doc.Get("items").IsList():
		return c.list(doc, k)
	case k.Kind == "":
		return c.offer(func(r Reader) bool { return r.Keys != nil && r.Keys(doc) }) || c.helmValues(doc)
	default:
		return c.object(doc, k)
	}
}

// Manifests reads the objects in a string that a tool applies to its cluster.
func (c *Context) Manifests(n tree.Node) {
	c.Embedded(n, func(doc tree.Node) { c.object(doc, KindOf(doc)) })
}

// wrappers returns the kinds of object that only wrap other config.
func (c *Context) wrappers() []Kind {
	return []Kind{
		{c.configMap, "ConfigMap", []string{""}},
		{c.workload, "Pod Deployment DaemonSet StatefulSet", []string{"", "apps", "extensions"}},
		{c.helmValues, "Kustomization", []string{"", "kustomize.config.k8s.io"}},
		{c.helmRelease, "HelmRelease", []string{"helm.toolkit.fluxcd.io", "helm.fluxcd.io"}},
		{c.helmRelease, "HelmChart HelmChartConfig", []string{"helm.cattle.io"}},
		{c.helmRelease, "HelmChartProxy", []string{"addons.cluster.x-k8s.io"}},
		{c.helmRelease, "Application", []string{"argoproj.io"}},
	}
}

func (c *Context) object(doc tree.Node, k GroupKind) bool {
	if read := c.kinds[k]; read != nil {
		if k.Kind == "Node" || doc.Get("metadata", "namespace").Text() == "kube-system" {
			c.dumps[doc.File] = true
		}
		return read(doc)
	}
	return k.Kind != "" && (c.offer(func(r Reader) bool { return r.Object != nil && r.Object(doc, k) }) || c.misspelledKind(doc, k))
}

// misspelledKind reports an unknown kind that is a misspelling of a known one.
func (c *Context) misspelledKind(doc tree.Node, k GroupKind) bool {
	if !doc.Get("apiVersion").Exists() {
		return false
	}
	for known := range c.kinds {
		if known.Group == k.Group && field.SameWord(known.Kind, k.Kind) {
			c.Misspelling(plan.SeverityError, doc.Get("kind"), known.Kind)
			return true
		}
	}
	return false
}

// list reads a List, or a list of one kind such as a NodeList. An empty one is
// understood: it is what kubectl prints of a cluster with no nodes.
func (c *Context) list(doc tree.Node, k GroupKind) bool {
	items, isList := doc.Get("items"), k.Kind == "List"
	if k.Kind != "NodeList" && field.SameWord(k.Kind, "NodeList") {
		c.Misspelling(plan.SeverityWarning, doc.Get("kind"), "NodeList")
		k.Kind = "NodeList"
	}
	k.Kind = strings.TrimSuffix(k.Kind, "List")
	return c.items(items, k) || (isList || c.kinds[k] != nil) && items.IsEmpty()
}

// items reads each item of a list. Those of a raw list leave their kind implied.
func (c *Context) items(list tree.Node, implied GroupKind) bool {
	understood := false
	for item := range list.Items() {
		if implied.Kind != "" && item.IsMap() && !item.Get("kind").Exists() {
			understood = c.object(item, implied) || understood
		} else {
			understood = c.offer(func(r Reader) bool { return r.Item != nil && r.Item(item) }) || c.Document(item) || understood
		}
	}
	return understood
}
