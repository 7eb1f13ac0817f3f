package manifest

import (
	"strings"

	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// configMap goes by content, since most of these ConfigMaps can be renamed.
func (r *reader) configMap(doc tree.Node) bool {
	name, data := doc.Get("metadata", "name").Text(), doc.Get("data")
	understood := r.ciliumConfig(data) || r.kubeVIPConfig(name, data) || r.calicoWindowsConfig(data)
	for key, value := range data.Entries() {
		understood = r.configMapEntry(name, key, value) || understood
	}
	return understood
}

func (r *reader) configMapEntry(name, key string, value tree.Node) bool {
	implied, expected := expectedContent(name, key, value.Text())
	understood := false
	visit := func(doc tree.Node) {
		k := kindOf(doc)
		if k.name == "" {
			k = implied
		}
		understood = r.object(doc, k) || k.name == "" && r.keyed(doc, true) || understood
	}
	if expected {
		r.embedded(value, visit)
		return true
	}
	if strings.Contains(value.Text(), ":") {
		_ = value.Walk(visit) // Most entries are not meant to be YAML.
	}
	return understood
}

// expectedContent reports whether an entry is one that a known tool decodes,
// and the kind that it has if it does not say.
func expectedContent(name, key, text string) (implied kind, expected bool) {
	switch {
	case key == "ClusterConfiguration":
		return kind{name: key}, true
	case strings.HasPrefix(name, "kube-proxy") && (key == "config.conf" || key == "config"),
		strings.HasPrefix(text, "apiVersion: kubeproxy.config.k8s.io/"):
		return kind{name: "KubeProxyConfiguration"}, true
	case strings.HasPrefix(name, "kubelet-config") && key == "kubelet":
		return kind{name: "KubeletConfiguration"}, true
	}
	return kind{}, key == "net-conf.json" || key == "config" && strings.Contains(text, "address-pools:")
}
