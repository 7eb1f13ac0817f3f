package kube

import (
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

func newKubelet(r *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Signs: "clusterDNS", Tools: "kubelet-config"},
		Kinds: []reader.Kind{reader.On(func(doc tree.Node) {
			r.CheckTypes(doc, field.Types{Decoder: "the kubelet", Lists: "clusterDNS", Numbers: "maxPods"})
			KubeletConfig(r, doc)
		}, "KubeletConfiguration", "", "kubelet.config.k8s.io")},
		Entry: func(configMap, key, _ string) (string, bool) {
			return "KubeletConfiguration", strings.HasPrefix(configMap, "kubelet-config") && key == "kubelet"
		},
	}
}

// KubeletConfig reads a KubeletConfiguration.
func KubeletConfig(r *reader.Context, doc tree.Node) {
	r.DNS(doc.Get("clusterDNS"))
	r.MaxPods(doc.Get("maxPods"))
}

// KubeletFlags reads the flags that an installer passes to the kubelet.
func KubeletFlags(r *reader.Context, f field.Flags, installer plan.Component) {
	r.CheckFlags(f, "cluster-dns", "node-ip")
	r.DNS(f["cluster-dns"])
	r.MaxPods(f["max-pods"])
	r.NodeIP(f["node-ip"], installer)
}
