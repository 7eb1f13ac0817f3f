package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
)

const defaultAPIPort = 6443

// APIAddress returns the "host:port" at which a workload on node n reaches the API
// server without the Service "kubernetes", and so before the CNI is up.
//
// On a control-plane node that is the node's own address in the cluster's primary
// family. Elsewhere it is Endpoint, or else a VIP, in a family that n has. If there
// is no such address, the error wraps [ErrNoAddress].
func (c Cluster) APIAddress(n Node) (string, error) {
	return resolve(c).apiAddress(n)
}

func (r *resolved) apiAddress(n Node) (string, error) {
	port := cmp.Or(r.APIPort, defaultAPIPort)
	var own []netip.Addr
	for _, a := range n.Addresses {
		if a = a.Unmap(); a.IsGlobalUnicast() {
			own = append(own, a.WithZone(""))
		}
	}
	primary := r.primaryFamily()
	if a, ok := r.advertisedOf(own, primary); ok && n.ControlPlane {
		return netip.AddrPortFrom(a, port).String(), nil
	}
	reaches := func(a netip.Addr) bool {
		return len(own) == 0 || slices.ContainsFunc(own, func(o netip.Addr) bool { return cidr.FamilyOf(o) == cidr.FamilyOf(a) })
	}
	if r.Endpoint != "" {
		host, endpointPort, ok := splitEndpoint(r.Endpoint)
		if !ok {
			return "", fmt.Errorf(`%w: the endpoint %q is not "host" or "host:port"`, ErrNoAddress, r.Endpoint)
		}
		port = cmp.Or(endpointPort, port)
		switch a, _ := netip.ParseAddr(host); {
		case !a.IsValid(): // a name
			return fmt.Sprintf("%s:%d", host, port), nil
		case reaches(a):
			return netip.AddrPortFrom(a.Unmap(), port).String(), nil
		}
	}
	vips := sorted(filter(r.withRole(RoleVIP), func(vip Network) bool { return reaches(vip.Range.From()) }))
	if vips = append(ofFamily(vips, primary), vips...); len(vips) > 0 {
		return netip.AddrPortFrom(vips[0].Range.From(), port).String(), nil
	}
	return "", fmt.Errorf("%w: node %q runs none in the primary family, and can reach no endpoint or VIP; "+
		"give the cluster one, or use a control-plane node", ErrNoAddress, n.Name)
}

// primaryFamily returns the family that API servers advertise, or 0 if it is unknown.
func (r *resolved) primaryFamily() cidr.Family {
	if first := slices.Concat(r.services, r.pods); len(first) > 0 {
		return first[0].Range.Family()
	}
	return 0
}

// advertisedOf returns the one of a node's addresses that its API server advertises.
func (r *resolved) advertisedOf(own []netip.Addr, primary cidr.Family) (netip.Addr, bool) {
	own = filter(own, func(a netip.Addr) bool { return primary == 0 || cidr.FamilyOf(a) == primary })
	for _, a := range own {
		if slices.ContainsFunc(r.valid, func(n Network) bool { return n.Advertised && n.Range.Contains(a) }) {
			return a, true
		}
	}
	if len(own) == 0 {
		return netip.Addr{}, false
	}
	return own[0], true
}

// splitEndpoint splits "host" or "host:port". The port is 0 if there is none.
func splitEndpoint(endpoint string) (host string, port uint16, ok bool) {
	if a, err := netip.ParseAddrPort(endpoint); err == nil {
		return a.Addr().WithZone("").String(), a.Port(), true
	}
	if a, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(endpoint, "["), "]")); err == nil {
		return a.WithZone("").String(), 0, true
	}
	host, portText, hasPort := strings.Cut(endpoint, ":")
	number, err := strconv.ParseUint(portText, 10, 16)
	isName := host != "" && phrase.Printable(host) == host && !strings.ContainsAny(host, " /[]")
	return host, uint16(number), isName && (!hasPort || err == nil)
}

func (k *checker) checkBootstrap() {
	var deadlocks []Finding
	var directAPI string // the remedy is the same for all
	hasAddress := slices.ContainsFunc(k.valid, showsNodeIP)
	for _, w := range k.Bootstrap {
		if w.Optional && hasAddress && !w.AwaitsCloud { // The CNI starts without it, and then it starts too.
			continue
		}
		var causes, fixes []string
		add := func(cause, fix string) { causes, fixes = append(causes, cause), append(fixes, fix) }
		if !w.HostNetwork {
			add("needs the pod network", "set hostNetwork: true")
		}
		if !w.ToleratesNotReady {
			add("is kept off nodes that are not ready", "tolerate node.kubernetes.io/not-ready:NoSchedule")
		}
		if w.AwaitsCloud {
			add("is kept off the nodes that it has to initialize", "tolerate node.cloudprovider.kubernetes.io/uninitialized:NoSchedule")
		}
		if reason := k.whyNoServices(w); reason != "" && !w.DirectAPI {
			if directAPI == "" {
				directAPI = k.directAPIFix()
			}
			add("reaches the API server through its Service, "+reason, directAPI)
		}
		if len(causes) == 0 {
			continue
		}
		f := Finding{
			Code: CodeBootstrapDeadlock, Severity: SeverityError, Sources: []Source{w.Source}, Fix: strings.Join(fixes, "; "),
			Message: fmt.Sprintf("the CNI waits for workload %q, which %s: on a new cluster neither ever starts", w.Name, phrase.And(causes)),
		}
		// With an address for the API, one that this cluster's taint keeps out may be serving another cluster.
		if w.Optional && (w.DirectAPI || !w.AwaitsCloud) {
			f.Severity = SeverityWarning
			f.Message = fmt.Sprintf("cloud controller %q %s: if the CNI waits for it, as for the node's address, neither ever starts", w.Name, phrase.And(causes))
		}
		deadlocks = append(deadlocks, f)
	}
	slices.SortFunc(deadlocks, compareFindings)
	for _, f := range deadlocks {
		k.report(f)
	}
}

// showsNodeIP reports whether n shows that an installer gives the kubelet an address, so that it needs none from the cloud.
func showsNodeIP(n Network) bool {
	return n.row().SetsNodeIP || n.Role == RoleNode && isAddress(n.Range) && !n.Advertised && n.row().Pods == component.Installer
}

// whyNoServices says why no Service works until w has run, or "" if they do.
func (k *checker) whyNoServices(w Workload) string {
	switch {
	case k.ProxyDisabled:
		return "for which no kube-proxy runs"
	case w.AssignsPodCIDRs && k.Proxy != nil && k.Proxy.DetectLocalMode == detectByNodeCIDR:
		return "which kube-proxy in NodeCIDR mode serves only once the node has a block"
	}
	return ""
}

func (k *checker) directAPIFix() string {
	const set = "set KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT to "
	fix := fmt.Sprintf(set+"status.hostIP and %d, and run it on control-plane nodes", cmp.Or(k.APIPort, defaultAPIPort))
	if nodes := k.nodesWhere(func(n *Node) bool { return n.ControlPlane }); len(nodes) > 0 {
		if address, err := k.apiAddress(*nodes[0]); err == nil {
			fix += fmt.Sprintf(" (%s on %q)", address, nodes[0].Name)
		}
	}
	if address, err := k.apiAddress(Node{}); err == nil {
		fix += ", or on any node to " + address
	}
	return fix
}
