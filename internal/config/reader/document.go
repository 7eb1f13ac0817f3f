package reader

import (
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// Document reads doc, and reports whether any of it was understood.
func (c *Context) Document(doc tree.Node) bool {
	switch k := KindOf(doc); {
	case doc.IsList():
		return c.items(doc, GroupKind{})
	case strings.HasSuffix(k.Kind, "List"), c.kinds[k] == nil && doc.Get("items").IsList():
		return c.list(doc, k)
	case k.Kind == "":
		return c.kept(doc, k, c.offer(func(r Reader) bool { return r.Keys != nil && r.Keys(doc) }) || c.helmValues(doc) || c.misspelledType(doc, k))
	default:
		return c.kept(doc, k, c.object(doc, k))
	}
}

// kept counts what readers may keep of doc, if it was understood, and returns that.
func (c *Context) kept(doc tree.Node, k GroupKind, understood bool) bool {
	switch {
	case !understood, k.Kind == "Node": // A dump has thousands of these two.
	case k.Kind == "Pod":
		c.Keep(doc.Get("spec", "containers").Size())
	default:
		c.Keep(doc.Size())
	}
	return understood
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
	return k.Kind != "" && (c.offer(func(r Reader) bool { return r.Object != nil && r.Object(doc, k) }) || c.misspelledKind(doc, k) || c.misspelledType(doc, k))
}

// misspelledKind reports an object that would be known but for a slip in its kind or API group.
func (c *Context) misspelledKind(doc tree.Node, k GroupKind) bool {
	version := doc.Get("apiVersion")
	for _, known := range c.known {
		switch {
		case version.Exists() && known.Group == k.Group && tree.NearMiss(k.Kind, known.Kind):
			c.Misspelling(plan.SeverityError, doc.Get("kind"), known.Kind)
		case known.Kind != k.Kind || !strings.Contains(known.Group, "."):
			continue
		case tree.NearMiss(k.Group, known.Group), k.Group == "" && strings.HasPrefix(version.Text(), known.Group):
			c.Misspelling(plan.SeverityError, version, known.Group+", a slash and the version")
		default:
			continue
		}
		return true
	}
	return false
}

// misspelledType reports an object of a known API group or kind in which the key
// "kind" or "apiVersion" is misspelled, or that has no usable kind.
func (c *Context) misspelledType(doc tree.Node, k GroupKind) bool {
	for _, n := range []tree.Node{doc.Get("kind"), doc.Get("apiVersion")} {
		if written, _ := n.Misspelled(); written.Exists() && slices.ContainsFunc(c.known, func(known GroupKind) bool {
			return strings.Contains(known.Group, ".") && (known.Group == k.Group || known.Kind == k.Kind)
		}) {
			c.CheckSpelling(n)
			return true
		}
	}
	if k.Kind != "" && strings.Trim(strings.ToLower(k.Kind), "abcdefghijklmnopqrstuvwxyz0123456789") == "" || field.IsPlaceholder(k.Kind) {
		return false
	}
	isOurs := strings.Contains(k.Group, ".") && slices.ContainsFunc(c.known[c.wrapping:], func(known GroupKind) bool { return known.Group == k.Group })
	if isOurs || doc.Get("apiVersion").Text() == "v1" && doc.HasAny("data") && c.configMap(doc) {
		c.Report(plan.SeverityWarning, plan.CodeRefusedValue, "the object's kind is missing, or is not plain ASCII letters, so its tool refuses it",
			"write its kind", field.Source(doc.Get("kind")))
		return true
	}
	return false
}

// list reads a List, or a list of one kind such as a NodeList. An empty one is
// understood: it is what kubectl prints of a cluster with no nodes.
func (c *Context) list(doc tree.Node, k GroupKind) bool {
	items, isList := doc.Get("items"), k.Kind == "List"
	if tree.NearMiss(k.Kind, "NodeList") {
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
		if c.IsFull() {
			break
		}
		if implied.Kind != "" && item.IsMap() && !item.Get("kind").Exists() {
			understood = c.kept(item, implied, c.object(item, implied)) || understood
		} else {
			understood = c.offer(func(r Reader) bool { return r.Item != nil && r.Item(item) }) || c.Document(item) || understood
		}
	}
	return understood
}
