package kube

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/proxymode"
)

// GatesAsFlag returns feature gates as their flag takes them, from a mapping or a list of "Name=true".
func GatesAsFlag(gates tree.Node) tree.Node {
	if !gates.IsMap() {
		return gates.WithText(strings.Join(gates.Texts(), ","))
	}
	var pairs []string
	for name, value := range gates.Entries() {
		if field.IsPlaceholder(value.Text()) {
			return gates.WithText(value.Text())
		}
		pairs = append(pairs, name+"="+strconv.FormatBool(value.IsTrue()))
	}
	return gates.WithText(strings.Join(pairs, ","))
}

// APIServerGates reads those of kube-apiserver's feature gates that matter to addresses.
func APIServerGates(r *reader.Context, gates tree.Node, rank statement.Rank) {
	all := statement.ParseGates(GatesAsFlag(gates).Text())
	for _, name := range component.ServiceGates {
		if on, isSet := all[name]; isSet {
			r.SetTo(statement.APIServerGate(name), on, gates, rank)
		}
	}
}

// SharedProxyGates reads the gates that an installer gives kube-proxy among other components,
// beneath those of its own config. Most are not for kube-proxy, and are left out.
func SharedProxyGates(r *reader.Context, gates tree.Node) {
	flag := GatesAsFlag(gates)
	if !field.IsPlaceholder(flag.Text()) {
		all := statement.ParseGates(flag.Text())
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if proxymode.KnowsGate(name) {
				pairs = append(pairs, name+"="+strconv.FormatBool(all[name]))
			}
		}
		flag = flag.WithText(strings.Join(pairs, ","))
	}
	r.MarkMinor(flag)
	r.Set(statement.ProxyField(proxymode.Linux, statement.PathSharedGates), flag, statement.Default)
}
