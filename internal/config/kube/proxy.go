package kube

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// proxy reads kube-proxy's config and workloads.
type proxy struct{ *reader.Context }

func newProxy(c *reader.Context) reader.Reader {
	r := proxy{c}
	return reader.Reader{
		Marks:     reader.Marks{Keys: "clusterCIDR proxy-mode excludeCIDRs", Signs: "strictARP nodePortAddresses detectLocalMode", Tools: "kube-proxy"},
		Kinds:     []reader.Kind{reader.On(r.config, "KubeProxyConfiguration", "", "kubeproxy.config.k8s.io", "componentconfig")},
		Container: reader.OnContainer(r.container, "kube-proxy"),
		Entry: func(configMap, key, text string) (string, bool) {
			return "KubeProxyConfiguration", strings.HasPrefix(configMap, "kube-proxy") && (key == "config.conf" || key == "config") ||
				strings.HasPrefix(text, "apiVersion: kubeproxy.config.k8s.io/")
		},
	}
}

func (r proxy) config(doc tree.Node) {
	r.configIsKnown(ProxyConfig(r.Context, doc, statement.Config), doc)
}

func (r proxy) configIsKnown(os proxymode.OS, at tree.Node) {
	r.SetTo(statement.ProxyField(os, statement.PathConfig), true, at, statement.Config)
}

func (r proxy) container(c reader.Container) {
	os := cmp.Or(c.OS(), ProxyOS(c.Flags))
	if os == proxymode.Windows {
		r.windowsContainer(c)
	} else {
		os = proxymode.Linux
	}
	r.SetTo(statement.ProxyField(os, statement.PathWorkload), true, c.Node, statement.Running)
	r.SetVersion(statement.ProxyField(os, statement.PathVersion), field.ImageTag(c.Get("image")), statement.Running)
	if skip := c.Env["KUBE_PROXY_NFTABLES_SKIP_KERNEL_VERSION_CHECK"]; !skip.IsEmpty() { // Any value counts.
		r.SetTo(statement.ProxyField(os, statement.PathKernelCheck), false, skip, statement.Running)
	}
	// A config file makes it ignore these flags, and a script has flags of its own.
	if !c.Flags["config"].Exists() && !runsScript(c) {
		ProxyFlags(r.Context, c.Flags, os, statement.Running)
		r.configIsKnown(os, c.Node)
	}
}

// runsScript reports whether c's command line is not kube-proxy's own. PowerShell's
// options, such as -File, look like flags.
func runsScript(c reader.Container) bool {
	if slices.Contains(c.Programs, "kube-proxy") {
		return false
	}
	if !c.IsPowerShell() {
		return len(c.Flags) == 0
	}
	return !slices.ContainsFunc(statement.ProxyOptions(), func(o statement.ProxyOption) bool { return c.Flags[o.Flag].Exists() })
}

func (r proxy) windowsContainer(c reader.Container) {
	network := c.Env["KUBE_NETWORK"]
	r.Set(statement.ProxyField(proxymode.Windows, statement.PathNetworkName), network, statement.Default)
	if runsScript(c) && network.Exists() {
		// A script starts it, and finds the source VIP: that is given, but unknown.
		r.configIsKnown(proxymode.Windows, c.Node)
		r.Put(statement.ProxyField(proxymode.Windows, statement.PathSourceVIP), statement.Value{At: c.Node})
	}
}

// ProxyConfig reads all or part of a KubeProxyConfiguration, and returns the OS that it is for.
func ProxyConfig(r *reader.Context, doc tree.Node, rank statement.Rank) proxymode.OS {
	f := ProxyConfigAsFlags(doc)
	os := ProxyOS(f)
	ProxyFlags(r, f, os, rank)
	checkProxyTypes(r, doc, os)
	return os
}

// ProxyConfigAsFlags returns the fields of a KubeProxyConfiguration by the names of their flags.
func ProxyConfigAsFlags(doc tree.Node) field.Flags {
	f := field.Flags{}
	for _, o := range statement.ProxyOptions() {
		keys := strings.Split(o.Path, ".")
		f[o.Flag] = doc.Get(keys...)
		if list := f[o.Flag]; list.HasNull() || len(list.Texts()) > 0 && list.IsList() && list.IsEmpty() {
			f[o.Flag] = tree.Join(list, list.WithText(" ")) // kube-proxy takes either for an entry, and refuses it.
		}
		if section := doc.Get(keys[0]); section.IsScalar() && field.IsPlaceholder(section.Text()) {
			f[o.Flag] = section // It may hold any of its fields.
		}
	}
	if gates := f["feature-gates"]; gates.IsMap() {
		f["feature-gates"] = GatesAsFlag(gates)
	}
	return f
}

// ProxyFlags reads kube-proxy's flags.
func ProxyFlags(r *reader.Context, f field.Flags, os proxymode.OS, rank statement.Rank) {
	r.MarkMinor(f["source-vip"])
	r.CheckFlags(f, statement.FlagClusterCIDR, "ipvs-exclude-cidrs", "nodeport-addresses", "proxy-mode")
	for _, o := range statement.ProxyOptions() {
		if value := r.CheckSpelling(f[o.Flag]).Or(f[field.OtherFlags]); o.IsSwitch {
			r.SetBool(statement.ProxyField(os, o.Path), value, rank)
		} else {
			r.Set(statement.ProxyField(os, o.Path), value, rank)
		}
	}
}

// ProxyOS says which nodes kube-proxy's flags are written for.
func ProxyOS(f field.Flags) proxymode.OS {
	config := proxymode.Config{Mode: proxymode.Mode(f["proxy-mode"].Text()), Winkernel: proxymode.WinkernelConfig{NetworkName: f["network-name"].Text()}}
	return cmp.Or(config.OS(), proxymode.Linux)
}

// ProxyInstaller records the installer that starts kube-proxy on one OS, and so
// picks what the files leave unset.
func ProxyInstaller(r *reader.Context, os proxymode.OS, at tree.Node, installer plan.Component) {
	r.Set(statement.ProxyField(os, statement.PathInstaller), at.WithText(string(installer)), statement.Default)
}
