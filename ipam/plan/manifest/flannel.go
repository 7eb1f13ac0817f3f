package manifest

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// flannel reads net-conf.json, whose keys may be in any case.
func (r *reader) flannel(doc tree.Node) bool {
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
	r.claimFlannel(ipv4, ipv6)
	if kind := backend.GetFold("Type"); kind.Exists() {
		r.claimOverlay(kind, strings.EqualFold(kind.Text(), "vxlan"), byDefault)
	}
	return true
}

// flannelValues reads the values of its chart.
func (r *reader) flannelValues(values tree.Node, from chart) bool {
	if !hasAny(values, "podCidr", "podCidrv6") || from.name != "flannel" && !values.Get("flannel").IsMap() {
		return false
	}
	r.claimFlannel(values.Get("podCidr"), values.Get("podCidrv6"))
	return true
}

func (r *reader) claimFlannel(ipv4, ipv6 tree.Node) {
	s := syntax{component: plan.Flannel, role: plan.RolePod, rules: onePerFamily | noZeros}
	if networks := append(r.ranges(ipv4, s.only(cidr.IPv4)), r.ranges(ipv6, s.only(cidr.IPv6))...); len(networks) > 0 {
		c := claim{at: ipv4.Or(ipv6), rank: stated, text: rangesText(networks), networks: networks}
		r.claims[flannelPods] = append(r.claims[flannelPods], c)
	}
}
