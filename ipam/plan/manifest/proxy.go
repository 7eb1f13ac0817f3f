package manifest

import (
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
	"example.com/cidrplan/proxymode"
)

const proxyDisabled setting = "whether kube-proxy is disabled"

// proxyField is the setting at a path of KubeProxyConfiguration. The empty path
// stands for the config as a whole.
func proxyField(os proxymode.OS, path string) setting {
	if os == proxymode.Windows {
		return setting("kube-proxy's " + path + " on Windows")
	}
	return setting("kube-proxy's " + path)
}

func proxyVersion(os proxymode.OS) setting { return proxyField(os, "version") }

// A proxyOption is a field of KubeProxyConfiguration and the flag for it.
type proxyOption struct {
	path, flag string
	isSwitch   bool
	set        func(*proxymode.Config, tree.Node)
}

func proxyOptions() []proxyOption {
	type config = proxymode.Config
	joined := func(n tree.Node) string { return strings.Join(texts(n), ",") }
	list := func(n tree.Node) []string {
		if n.IsList() {
			return texts(n)
		}
		return strings.Split(n.Text(), ",")
	}
	return []proxyOption{
		{"mode", "proxy-mode", false, func(c *config, n tree.Node) { c.Mode = proxymode.Mode(n.Text()) }},
		{"clusterCIDR", flagClusterCIDR, false, func(c *config, n tree.Node) { c.ClusterCIDR = joined(n) }},
		{"detectLocalMode", "detect-local-mode", false, func(c *config, n tree.Node) { c.DetectLocalMode = n.Text() }},
		{"nodePortAddresses", "nodeport-addresses", false, func(c *config, n tree.Node) { c.NodePortAddresses = list(n) }},
		{"featureGates", "feature-gates", false, func(c *config, n tree.Node) { c.FeatureGates = parseGates(joined(n)) }},
		{"ipvs.excludeCIDRs", "ipvs-exclude-cidrs", false, func(c *config, n tree.Node) { c.IPVS.ExcludeCIDRs = list(n) }},
		{"ipvs.strictARP", "ipvs-strict-arp", true, func(c *config, n tree.Node) { c.IPVS.StrictARP = n.IsTrue() }},
		{"detectLocal.bridgeInterface", "pod-bridge-interface", false, func(c *config, n tree.Node) { c.DetectLocal.BridgeInterface = n.Text() }},
		{"detectLocal.interfaceNamePrefix", "pod-interface-name-prefix", false, func(c *config, n tree.Node) { c.DetectLocal.InterfaceNamePrefix = n.Text() }},
		{pathNetworkName, "network-name", false, func(c *config, n tree.Node) { c.Winkernel.NetworkName = n.Text() }},
		{pathSourceVIP, "source-vip", false, func(c *config, n tree.Node) { c.Winkernel.SourceVIP = n.Text() }},
		{"winkernel.enableDSR", "enable-dsr", true, func(c *config, n tree.Node) { c.Winkernel.EnableDSR = n.IsTrue() }},
	}
}

func (r *reader) claimProxyOption(o proxyOption, n tree.Node, os proxymode.OS, rank rank) {
	if o.isSwitch {
		r.claimBool(proxyField(os, o.path), n, rank)
	} else {
		r.claim(proxyField(os, o.path), n, rank)
	}
}

// proxyOS says which nodes a config is written for.
func proxyOS(mode, networkName tree.Node) proxymode.OS {
	config := proxymode.Config{Mode: proxymode.Mode(mode.Text()), Winkernel: proxymode.WinkernelConfig{NetworkName: networkName.Text()}}
	if config.OS() == proxymode.Windows {
		return proxymode.Windows
	}
	return proxymode.Linux
}

func (r *reader) kubeProxyConfig(doc tree.Node) {
	r.proxyExists(r.claimProxyConfig(doc, stated), doc)
}

// proxyExists records that kube-proxy's whole configuration is known, even if
// it sets nothing.
func (r *reader) proxyExists(os proxymode.OS, at tree.Node) {
	r.claim(proxyField(os, ""), at.WithText("known"), stated)
}

func (r *reader) claimProxyConfig(doc tree.Node, rank rank) proxymode.OS {
	os := proxyOS(doc.Get("mode"), doc.Get("winkernel", "networkName"))
	for _, o := range proxyOptions() {
		n := doc.Get(strings.Split(o.path, ".")...)
		if n.IsMap() && o.path == "featureGates" {
			n = gatesAsFlag(n)
		}
		r.claimProxyOption(o, n, os, rank)
	}
	return os
}

func (r *reader) claimProxyFlags(f flags, os proxymode.OS, rank rank) {
	for _, o := range proxyOptions() {
		r.claimProxyOption(o, f[o.flag], os, rank)
	}
}

// defaultProxyMode records the mode that an installer picks. It counts only once
// a file configures kube-proxy: a mode cannot be marked as a default.
func (r *reader) defaultProxyMode(at tree.Node, mode proxymode.Mode) {
	r.claim(proxyField(proxymode.Linux, "mode"), at.WithText(string(mode)), byDefault)
}

func gatesAsFlag(gates tree.Node) tree.Node {
	var pairs []string
	for name, value := range gates.Entries() {
		pairs = append(pairs, name+"="+strconv.FormatBool(value.IsTrue()))
	}
	return gates.WithText(strings.Join(pairs, ","))
}

func parseGates(flag string) map[string]bool {
	gates := map[string]bool{}
	for pair := range strings.SplitSeq(flag, ",") {
		name, value, _ := strings.Cut(pair, "=")
		gates[strings.TrimSpace(name)], _ = strconv.ParseBool(strings.TrimSpace(value))
	}
	return gates
}

func (r *reader) kubeProxyContainer(c container) {
	os := proxymode.Linux
	if c.isWindows() || c.flags["proxy-mode"].Text() == string(proxymode.KernelSpace) && !hasAny(c.pod, "nodeSelector") {
		os = proxymode.Windows
		r.windowsProxyContainer(c)
	} else {
		r.seen.kubeProxy = c.Node
	}
	r.claimVersion(proxyVersion(os), imageTag(c.Get("image")), running)
	// A config file makes it ignore these flags, and a script has flags of its own.
	if !c.flags["config"].Exists() && (len(c.flags) > 0 || slices.Contains(c.programs, "kube-proxy")) {
		r.claimProxyFlags(c.flags, os, running)
		r.proxyExists(os, c.Node)
	}
}

func (r *reader) finishProxy() {
	c := &r.cluster
	config, known := r.settleProxy(proxymode.Linux, "proxy")
	disabled := r.settle(proxyDisabled, plan.SeverityWarning)
	// Cilium can replace kube-proxy, but does not stop it.
	replaced := !known && !disabled.made() && r.ciliumReplacesProxy()
	c.ProxyDisabled = (disabled.at.IsTrue() || replaced) && !r.seen.kubeProxy.Exists()
	if c.ProxyDisabled {
		return
	}
	r.settleVersion(proxyVersion(proxymode.Linux), "proxyVersion", &c.ProxyVersion)
	if known {
		c.Proxy = &config
	}
}

// settleProxy returns the config for one OS, and whether any file speaks of it.
// Its values stay as written, for proxymode to judge.
func (r *reader) settleProxy(os proxymode.OS, root string) (config proxymode.Config, known bool) {
	options := proxyOptions()
	claims := make([]claim, len(options))
	anchor := r.settle(proxyField(os, ""), plan.SeverityError).at
	for i, o := range options {
		if claims[i] = r.settle(proxyField(os, o.path), plan.SeverityError); claims[i].rank != byDefault {
			anchor = anchor.Or(claims[i].at)
		}
	}
	if !anchor.Exists() {
		return config, false
	}
	r.locate(root, anchor)
	for i, o := range options {
		if value := claims[i].value(); value.Exists() {
			o.set(&config, value)
			r.locate(root+"."+o.path, value)
			if o.path == "clusterCIDR" {
				r.restatePods(value)
			}
		}
	}
	return config, true
}

// restatePods adds what can be read of kube-proxy's clusterCIDR.
func (r *reader) restatePods(n tree.Node) {
	for _, part := range splitList(strings.Join(texts(n), ",")) {
		if _, err := parseRange(part, false); err == nil {
			r.add(r.ranges(n.WithText(part), syntax{component: plan.KubeProxy, role: plan.RolePod})...)
		}
	}
}
