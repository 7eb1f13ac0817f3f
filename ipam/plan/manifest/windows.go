package manifest

import (
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
	"example.com/cidrplan/proxymode"
)

const (
	windowsNetwork setting = "the name of the Windows network"
	windowsOverlay setting = "whether the Windows network is an overlay"
)

const (
	pathNetworkName = "winkernel.networkName"
	pathSourceVIP   = "winkernel.sourceVip"
)

// calicoNetwork is the name that Calico gives to its HNS network.
const calicoNetwork = "Calico"

func (r *reader) windowsProxyContainer(c container) {
	r.seen.windowsProxy = c.Node
	r.claim(proxyField(proxymode.Windows, pathNetworkName), c.env["KUBE_NETWORK"], byDefault)
	if len(c.flags) == 0 && !slices.Contains(c.programs, "kube-proxy") && c.env["KUBE_NETWORK"].Exists() {
		// A script starts it, and finds the source VIP: that is given, but unknown.
		r.proxyExists(proxymode.Windows, c.Node)
		vip := proxyField(proxymode.Windows, pathSourceVIP)
		r.claims[vip] = append(r.claims[vip], claim{at: c.Node})
	}
}

// windowsCNI reads a CNI config, if it is for Windows: its name is the network's.
func (r *reader) windowsCNI(doc tree.Node) bool {
	if !doc.Get("name").IsScalar() {
		return false
	}
	for plugin := range doc.Get("plugins").Or(doc).Items() {
		switch kind := plugin.Get("delegate", "type").Or(plugin.Get("type")); {
		case kind.Text() == "win-overlay", kind.Text() == "sdnoverlay":
			r.claimOverlay(kind, true, stated)
		case kind.Text() == "win-bridge", kind.Text() == "sdnbridge":
			r.claimOverlay(kind, false, stated)
		case kind.Text() == "calico" && hasAny(plugin, "windows_use_single_network", "vxlan_mac_prefix", "windows_loopback_DSR"):
			r.claimOverlay(plugin.Get("mode"), plugin.Get("mode").Text() == "vxlan", stated)
		default:
			continue
		}
		r.claim(windowsNetwork, doc.Get("name"), stated)
		return true
	}
	return false
}

func (r *reader) claimOverlay(at tree.Node, overlay bool, rank rank) {
	r.claim(windowsOverlay, at.WithText(strconv.FormatBool(overlay)), rank)
}

// calicoWindowsConfig reads the ConfigMap of Calico's Windows DaemonSet.
func (r *reader) calicoWindowsConfig(data tree.Node) bool {
	backend := data.Get("CALICO_NETWORKING_BACKEND")
	if !backend.Exists() || !hasAny(data, "K8S_SERVICE_CIDR", "CNI_BIN_DIR", "KUBE_NETWORK") {
		return false
	}
	r.claim(windowsNetwork, backend.WithText(calicoNetwork), byDefault)
	r.claimOverlay(backend, strings.EqualFold(backend.Text(), "vxlan"), stated)
	return true
}

// impliedCalicoNetwork names the network where only Calico's Linux side is given,
// and kube-proxy's config shows that Calico's network is meant.
func (r *reader) impliedCalicoNetwork() {
	name := r.settle(proxyField(proxymode.Windows, pathNetworkName), plan.SeverityError)
	if strings.EqualFold(name.text, calicoNetwork) && len(r.claims[windowsNetwork]) == 0 &&
		r.has(func(n plan.Network) bool { return n.Component == plan.Calico }) {
		r.claim(windowsNetwork, name.at.WithText(calicoNetwork), byDefault)
	}
}

// finishWindows leaves out what would be judged by a value that is unknown.
func (r *reader) finishWindows() {
	w := &r.cluster.Windows
	unknown := func(path string) bool {
		c := r.settle(proxyField(proxymode.Windows, path), plan.SeverityError)
		return c.made() && c.text == ""
	}
	r.impliedCalicoNetwork()
	r.settleVersion(proxyVersion(proxymode.Windows), "windows.proxyVersion", &w.ProxyVersion)
	// With no other sign of Windows, the config may have been given to Linux nodes
	// by mistake. As the cluster's own, it is judged by the nodes that there are.
	proxy, root := &w.Proxy, "windows.proxy"
	if r.cluster.Proxy == nil && !r.seen.windowsProxy.Exists() && len(r.claims[windowsNetwork]) == 0 {
		proxy, root = &r.cluster.Proxy, "proxy"
	}
	config, known := r.settleProxy(proxymode.Windows, root)
	if known && !unknown(pathNetworkName) {
		*proxy = &config
	}
	if name := r.settle(windowsNetwork, plan.SeverityError).value(); name.Exists() {
		w.NetworkName = name.Text()
		r.locate("windows.networkName", name)
	}
	overlay := r.settle(windowsOverlay, plan.SeverityError).at
	if overlay.IsTrue() && (known || w.NetworkName != "") && !unknown(pathSourceVIP) {
		w.Overlay = true
		r.locate("windows.overlay", overlay)
	}
}
