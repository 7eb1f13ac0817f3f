package merge

import (
	"cmp"
	"maps"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// proxy sets kube-proxy's config for Linux.
func (r merger) proxy() {
	c := &r.Cluster
	c.ProxyInstaller = plan.Component(r.proxyField(proxymode.Linux, statement.PathInstaller).Text)
	config, known := r.proxyConfig(proxymode.Linux, "proxy")
	off := r.GetLoosely(statement.ProxyDisabled)
	// A CNI can replace kube-proxy, but does not stop it.
	replaced := !known && !off.Exists() && r.Get(statement.ProxyReplaced).At.IsTrue()
	c.ProxyDisabled = (off.At.IsTrue() || replaced) && !r.proxyField(proxymode.Linux, statement.PathWorkload).Exists()
	if !c.ProxyDisabled {
		r.version(statement.ProxyField(proxymode.Linux, statement.PathVersion), "proxyVersion", &c.ProxyVersion)
		c.ProxySkipsKernelCheck = r.proxyField(proxymode.Linux, statement.PathKernelCheck).At.IsFalse()
		if known {
			r.addSharedGates(&config)
			c.Proxy = &config
		}
	}
}

// addSharedGates adds the installer's feature gates, where the config does not set them.
func (r merger) addSharedGates(config *proxymode.Config) {
	const path = "proxy.featureGates"
	shared := r.proxyField(proxymode.Linux, statement.PathSharedGates)
	if !shared.Exists() {
		return
	}
	if shared.Text == "" {
		r.Cluster.ProxyFields = append(r.Cluster.ProxyFields, plan.ProxyField{Path: path, Source: field.Source(shared.At)})
		return
	}
	if config.FeatureGates == nil {
		r.Locate(path, shared.At)
	}
	gates := statement.ParseGates(shared.Text)
	maps.Copy(gates, config.FeatureGates)
	config.FeatureGates = gates
}

// installerWindowsFlags states the flags that an installer passes to kube-proxy on
// Windows by itself, if a file is about Windows and none has its whole config.
func (r merger) installerWindowsFlags() {
	setting := func(path string) statement.Setting { return statement.ProxyField(proxymode.Windows, path) }
	installer := r.Get(setting(statement.PathInstaller))
	mentioned := r.Get(statement.WindowsNetwork).Exists() || r.Get(setting(statement.PathMode)).Exists() || r.Get(setting(statement.PathNetworkName)).Exists()
	if !installer.Exists() || !mentioned || r.Get(setting(statement.PathConfig)).Exists() {
		return
	}
	cni := cmp.Or(r.Get(statement.WindowsCNI).Text, string(r.Cluster.CNI.Name))
	name := statement.Value{Text: component.Of(installer.Text).WindowsNetworks[cni]} // unknown for any other CNI
	if name.At = installer.At.WithText(name.Text); name.Text != "" {
		r.Cluster.CNI.Name, r.Cluster.CNI.Manager = plan.Component(cni), plan.Component(installer.Text)
	}
	r.Put(setting(statement.PathNetworkName), name)
	r.Put(statement.WindowsNetwork, name)
	r.Put(setting(statement.PathSourceVIP), statement.Value{At: installer.At})
	r.Writer.Set(setting(statement.PathMode), installer.At.WithText(string(proxymode.KernelSpace)), statement.Default)
	r.SetTo(setting(statement.PathConfig), true, installer.At, statement.Default)
}

func (r merger) proxyField(os proxymode.OS, path string) statement.Value {
	return r.Get(statement.ProxyField(os, path))
}

// proxyConfig returns the config for one OS, and whether any file sets it.
// Its values stay as written, for proxymode to check.
func (r merger) proxyConfig(os proxymode.OS, root string) (config proxymode.Config, known bool) {
	options := statement.ProxyOptions()
	values := make([]statement.Value, len(options))
	anchor := r.proxyField(os, statement.PathConfig).At
	for i, o := range options {
		if values[i] = r.proxyField(os, o.Path); values[i].Rank != statement.Default {
			anchor = anchor.Or(values[i].At)
		}
	}
	if !anchor.Exists() {
		return config, false
	}
	r.Locate(root, anchor)
	for _, m := range r.Mistyped[os] {
		r.Cluster.ProxyFields = append(r.Cluster.ProxyFields, plan.ProxyField{Path: root + "." + phrase.Excerpt(m.Path), Correction: m.Correction, Source: field.Source(m.At)})
	}
	for i, o := range options {
		if v := values[i]; v.Exists() && v.Text == "" && v.Rank != statement.Default {
			r.Cluster.ProxyFields = append(r.Cluster.ProxyFields, plan.ProxyField{Path: root + "." + o.Path, Source: field.Source(v.At)})
		}
		if value := values[i].Known(); value.Exists() {
			o.Apply(&config, value)
			r.Locate(root+"."+o.Path, value)
			if o.Path == statement.PathClusterCIDR {
				r.restatePods(value)
			}
		}
	}
	return config, true
}

// restatePods adds what can be read of kube-proxy's clusterCIDR.
func (r merger) restatePods(n tree.Node) {
	for _, part := range field.SplitList(strings.Join(n.Texts(), ",")) {
		if _, err := cidr.ParsePrefixLenient(part); err == nil {
			r.Add(r.Ranges(n.WithText(part), field.Syntax{Component: plan.KubeProxy, Role: plan.RolePod})...)
		}
	}
}

// windows leaves out what would be checked against a value that is unknown.
func (r merger) windows() {
	w := &r.Cluster.Windows
	unknown := func(path string) bool {
		c := r.proxyField(proxymode.Windows, path)
		return c.Exists() && c.Text == ""
	}
	r.installerWindowsFlags()
	network := r.windowsNetwork()
	r.version(statement.ProxyField(proxymode.Windows, statement.PathVersion), "windows.proxyVersion", &w.ProxyVersion)
	// With no other sign of Windows, the config may have been given to Linux nodes
	// by mistake. As the cluster's own, it is checked against the nodes that there are.
	proxy, root := &w.Proxy, "windows.proxy"
	if r.Cluster.Proxy == nil && !r.proxyField(proxymode.Windows, statement.PathWorkload).Exists() && !network.Exists() {
		proxy, root = &r.Cluster.Proxy, "proxy"
	}
	config, known := r.proxyConfig(proxymode.Windows, root)
	if known && !unknown(statement.PathNetworkName) {
		*proxy = &config
	}
	if name := network.Known(); name.Exists() {
		w.NetworkName = name.Text()
		r.Locate("windows.networkName", name)
	}
	overlay := r.Get(statement.WindowsOverlay).At
	if overlay.IsTrue() && (known || w.NetworkName != "") && !unknown(statement.PathSourceVIP) {
		w.Overlay = true
		r.Locate("windows.overlay", overlay)
	}
}

// windowsNetwork returns the name of the HNS network. Where only a CNI's Linux side
// is given, kube-proxy's config can show that the network of that CNI is meant.
func (r merger) windowsNetwork() statement.Value {
	name, wanted := r.Get(statement.WindowsNetwork), r.proxyField(proxymode.Windows, statement.PathNetworkName)
	if name.Exists() || wanted.Text == "" {
		return name
	}
	for _, n := range r.Cluster.Networks {
		if own := row(n).WindowsNetwork; strings.EqualFold(own, wanted.Text) {
			return statement.Value{At: wanted.At.WithText(own), Text: own}
		}
	}
	return name
}
