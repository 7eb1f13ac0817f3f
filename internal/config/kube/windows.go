package kube

import (
	"strings"

	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// windowsCNI reads the CNI config of Windows nodes.
type windowsCNI struct{ *reader.Context }

func newWindowsCNI(c *reader.Context) reader.Reader {
	r := windowsCNI{c}
	return reader.Reader{
		Marks: reader.Marks{Keys: "cniVersion", Signs: "windows_use_single_network vxlan_mac_prefix delegate+type"},
		Keys:  r.config, InConfigMap: true,
	}
}

// config reads a CNI config, if it is for Windows: its name is the network's.
func (r windowsCNI) config(doc tree.Node) bool {
	if !doc.Get("name").IsScalar() {
		return false
	}
	for plugin := range doc.Get("plugins").Or(doc).Items() {
		switch kind := plugin.Get("delegate", "type").Or(plugin.Get("type")); {
		case kind.Text() == "win-overlay", kind.Text() == "sdnoverlay":
			r.SetTo(statement.WindowsOverlay, true, kind, statement.Config)
		case kind.Text() == "win-bridge", kind.Text() == "sdnbridge":
			r.SetTo(statement.WindowsOverlay, false, kind, statement.Config)
		case kind.Text() == "calico" && plugin.HasAny("windows_use_single_network", "vxlan_mac_prefix", "windows_loopback_DSR"):
			r.SetTo(statement.WindowsOverlay, plugin.Get("mode").Text() == "vxlan", plugin.Get("mode"), statement.Config)
		default:
			continue
		}
		r.Set(statement.WindowsNetwork, doc.Get("name"), statement.Config)
		r.Set(statement.WindowsCNI, plugin.Get("type"), statement.Config)
		// RKE2 writes the paths of its own data directory into the file.
		if strings.Contains(plugin.Get("nodename_file").Text(), `rancher\rke2`) {
			ProxyInstaller(r.Context, proxymode.Windows, doc.Get("name"), plan.RKE2)
		}
		return true
	}
	return false
}
