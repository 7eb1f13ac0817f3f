package manifest

import (
	"math"
	"net"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
	"example.com/cidrplan/proxymode"
)

const (
	clusterVersion  setting = "the Kubernetes version"
	emulatedVersion setting = "kube-apiserver's --emulated-version"
)

const flagServiceRange = "service-cluster-ip-range"

func apiServerSyntax() syntax {
	return syntax{component: plan.KubeAPIServer, role: plan.RoleService, rules: commas | onePerFamily}
}

func (r *reader) apiServerContainer(c container) {
	r.claimVersion(clusterVersion, imageTag(c.Get("image")), running)
	r.apiServerFlags(c.flags, running)
	if len(c.flags) > 0 && c.Get("image").Exists() {
		r.claimDefault(apiServerServices, c.Get("command").Or(c.Get("args")), apiServerSyntax(), "10.0.0.0/24")
	}
}

func (r *reader) apiServerFlags(f flags, rank rank) {
	r.claimRanges(apiServerServices, f[flagServiceRange], rank, apiServerSyntax())
	r.addAddresses(f["advertise-address"], plan.Network{
		Role: plan.RoleNode, Component: plan.KubeAPIServer,
		// Only the endpoint reconciler needs the address to be of the Service's family.
		Advertised: f["endpoint-reconciler-type"].Text() != "none",
	})
	r.apiPort(f["secure-port"])
	emulated := f["emulated-version"]
	r.claimVersion(emulatedVersion, emulated.WithText(strings.TrimPrefix(emulated.Text(), "kube=")), rank)
}

func (r *reader) apiPort(n tree.Node) {
	port, ok := r.number(n)
	switch {
	case port > math.MaxUint16:
		r.invalid(n, "not a port", "write a number from 1 to 65535")
	case ok && port > 0 && r.cluster.APIPort == 0:
		r.cluster.APIPort = uint16(port)
		r.locate("apiPort", n)
	}
}

// endpoint reads the "host", "host:port" or URL that stands for all API servers.
func (r *reader) endpoint(n tree.Node, component plan.Component) {
	if isEmpty(n) || !r.usable(single(n)) {
		return
	}
	hostPort := n.Text()
	if _, rest, isURL := strings.Cut(hostPort, "://"); isURL {
		hostPort, _, _ = strings.Cut(rest, "/")
		hostPort = hostPort[strings.LastIndex(hostPort, "@")+1:]
	}
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	// A loopback endpoint is a balancer on each node, not an address on the network.
	if addr, _ := parseAddress(host); !addr.IsLoopback() && !isHostName(host) {
		r.addAddresses(n.WithText(host), plan.Network{Role: plan.RoleVIP, Component: component})
	}
	if r.cluster.Endpoint == "" && host != "" {
		r.cluster.Endpoint = hostPort
		r.locate("endpoint", n)
	}
}

// claimVersion passes over what is no release of Kubernetes, such as "latest".
func (r *reader) claimVersion(s setting, n tree.Node, rank rank) {
	if v := parseVersion(n.Text()); !v.IsZero() {
		r.claim(s, n.WithText(v.String()), rank)
	}
}

// parseVersion returns the zero Version for anything but a 1.x release.
func parseVersion(text string) proxymode.Version {
	v, err := proxymode.ParseVersion(strings.TrimPrefix(strings.TrimPrefix(text, "stable-"), "latest-"))
	if err != nil || v.Major != 1 {
		return proxymode.Version{}
	}
	return v
}

// settleVersion only warns of versions that differ, as they do in an upgrade.
func (r *reader) settleVersion(s setting, path string, v *proxymode.Version) {
	if c := r.settle(s, plan.SeverityWarning); c.made() {
		*v = parseVersion(c.text)
		r.locate(path, c.at)
	}
}

func (r *reader) finishAPIServer() {
	r.settleVersion(clusterVersion, "version", &r.cluster.Version)
	r.settleVersion(emulatedVersion, "version", &r.cluster.Version)
}
