package reader

import (
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
)

// configMap goes by content, since most of these ConfigMaps can be renamed.
func (c *Context) configMap(doc tree.Node) bool {
	name, data := doc.Get("metadata", "name").Text(), doc.Get("data")
	understood := c.offer(func(r Reader) bool { return r.ConfigMap != nil && r.ConfigMap(name, data) })
	defer func(outer statement.Entry) { c.In = outer }(c.In)
	for key, value := range data.Entries() {
		c.In = statement.Entry{ConfigMap: doc, Key: key}
		understood = value.Probe(func() bool { return c.configMapEntry(name, key, value) }) || understood
	}
	if understood {
		c.CheckTypes(doc, field.Types{Decoder: field.APIServer, Strings: "data.*"})
		c.recordEdit(doc)
	}
	return understood
}

func (c *Context) configMapEntry(name, key string, value tree.Node) (understood bool) {
	var implied string
	expected := c.offer(func(r Reader) (ok bool) {
		if r.Entry != nil {
			implied, ok = r.Entry(name, key, value.Text())
		}
		return ok
	})
	visit := func(doc tree.Node) {
		switch k := KindOf(doc); {
		case k.Kind != "":
			understood = c.object(doc, k) || understood
		case expected && implied != "":
			c.object(doc, GroupKind{Kind: implied})
		default:
			understood = c.offer(func(r Reader) bool { return r.InConfigMap && r.Keys(doc) }) || c.helmValues(doc) || understood
		}
	}
	if expected {
		c.Embedded(value, visit)
	} else if strings.Contains(value.Text(), ":") {
		_ = value.Walk(visit) // Most entries are not meant to be YAML.
	}
	return expected || understood
}
