package addon

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// flannel reads Flannel's net-conf.json and chart.
type flannel struct{ *reader.Context }

func newFlannel(c *reader.Context) reader.Reader {
	r := flannel{c}
	return reader.Reader{
		Keys: r.config, InConfigMap: true,
		Entry:  func(_, key, _ string) (string, bool) { return "", key == "net-conf.json" },
		Values: r.values, Charts: []string{"flannel"}, Subcharts: []string{"flannel"},
	}
}

// config reads net-conf.json, whose keys may be in any case.
func (r flannel) config(doc tree.Node) bool {
	ipv4, ipv6, backend := doc.GetFold("Network"), doc.GetFold("IPv6Network"), doc.GetFold("Backend")
	// Many files have a "network". Alone, it has to be in Flannel's case and look like a CIDR.
	if !ipv6.IsScalar() && (!ipv4.IsScalar() || !backend.IsMap() && !strings.Contains(doc.Get("Network").Text(), "/")) {
		return false
	}
	if doc.GetFold("EnableIPv4").IsFalse() {
		ipv4 = tree.Node{}
	}
	if !doc.GetFold("EnableIPv6").IsTrue() {
		ipv6 = tree.Node{}
	}
	r.setNetworks(ipv4, ipv6)
	if kind := backend.GetFold("Type"); kind.Exists() {
		r.SetTo(statement.WindowsOverlay, strings.EqualFold(kind.Text(), "vxlan"), kind, statement.Default)
	}
	return true
}

// values reads the values of its chart.
func (r flannel) values(values tree.Node, from reader.Chart) bool {
	if !values.HasAny("podCidr", "podCidrv6") || from.Name != "flannel" && !values.Get("flannel").IsMap() {
		return false
	}
	r.setNetworks(values.Get("podCidr"), values.Get("podCidrv6"))
	return true
}

func (r flannel) setNetworks(ipv4, ipv6 tree.Node) {
	s := field.Syntax{Component: plan.Flannel, Role: plan.RolePod, Rules: field.OnePerFamily | field.NoZeros}
	if networks := append(r.Ranges(ipv4, s.Only(cidr.IPv4)), r.Ranges(ipv6, s.Only(cidr.IPv6))...); len(networks) > 0 {
		r.PutRanges(statement.NewRanges(ipv4.Or(ipv6), statement.Config, s, networks))
	}
}
