package addon

import (
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

const (
	ciliumNative    statement.Setting = "whether Cilium routes natively"
	ciliumMasqAgent statement.Setting = "whether Cilium runs ip-masq-agent"
	ciliumFromPool  statement.Setting = "whether Cilium's native routing CIDR is its pool"
)

func (r *cilium) routingValues(values tree.Node) {
	r.setRoutingMode(values.Get("routingMode"), values.Get("tunnel"), statement.Patch)
	r.setNativeRouting(cidr.IPv4, values.Get("nativeRoutingCIDR"), statement.Default) // as it was before 1.12
	r.own.SetBool(ciliumMasqAgent, values.Get("ipMasqAgent", "enabled"), statement.Patch)
	r.own.SetBool(ciliumFromPool, values.Get("nativeRoutingCIDRFromClusterPool"), statement.Patch)
	for _, f := range field.Families {
		r.own.SetBool(ciliumSetting(f, "masquerading"), values.Get("enable"+f.String()+"Masquerade"), statement.Patch)
		r.setNativeRouting(f, values.Get(familyKey(f)+"NativeRoutingCIDR"), statement.Patch)
	}
}

func (r *cilium) routingSettings(data tree.Node, rank statement.Rank) {
	r.setRoutingMode(data.Get("routing-mode"), data.Get("tunnel"), rank)
	r.own.SetBool(ciliumMasqAgent, data.Get("enable-ip-masq-agent"), rank)
	for _, f := range field.Families {
		r.own.SetBool(ciliumSetting(f, "masquerading"), data.Get("enable-"+familyKey(f)+"-masquerade"), rank)
		r.setNativeRouting(f, data.Get(familyKey(f)+"-native-routing-cidr"), rank)
	}
}

// setRoutingMode takes the routing mode, or the tunnel setting that came before it.
func (r *cilium) setRoutingMode(mode, tunnel tree.Node, rank statement.Rank) {
	if !mode.IsEmpty() {
		r.own.SetTo(ciliumNative, mode.Text() == "native", mode, rank)
	} else if !tunnel.IsEmpty() {
		r.own.SetTo(ciliumNative, tunnel.Text() == "disabled", tunnel, rank)
		r.byTunnel = true
	}
}

// setNativeRouting keeps what is not a CIDR as unknown, since another layer may override it.
func (r *cilium) setNativeRouting(f cidr.Family, n tree.Node, rank statement.Rank) {
	if r.CheckSpelling(n).IsEmpty() {
		return
	}
	value := statement.Value{At: n, Rank: rank}
	if p, err := cidr.ParsePrefixLenient(n.Text()); err == nil && cidr.FamilyOf(p.Addr()) == f {
		value.Text = p.String()
	}
	r.own.Put(ciliumSetting(f, "native routing CIDR"), value)
}

func (r *cilium) nativeRouting() cidr.DualStack {
	var prefixes []netip.Prefix
	for _, f := range field.Families {
		switch v := r.own.Get(ciliumSetting(f, "native routing CIDR")); {
		case v.Text != "":
			prefixes = append(prefixes, netip.MustParsePrefix(v.Text))
			r.NativeRouting(f, v.At)
		case v.Exists() && !field.IsPlaceholder(v.At.Text()): // A placeholder gets no finding, since only advice depends on it.
			r.Report(plan.SeverityError, plan.CodeRefusedValue, field.Label(v.At)+" is not one "+f.String()+" CIDR, so Cilium's agent exits",
				"write one CIDR that covers all that pods reach without masquerading", field.Source(v.At))
		}
	}
	ranges, _ := cidr.NewDualStack(prefixes...) // They are valid, and one per family.
	return ranges
}

// checkNativeRouting applies the rule of checkIPv4NativeRoutingCIDR in pkg/option/config.go.
// Of values it only warns, since Helm's command line may add the CIDR.
func (r *cilium) checkNativeRouting() {
	native := r.own.Get(ciliumNative)
	mayBeOn := func(s statement.Setting) bool { at := r.own.Get(s).At; return at.Exists() && !at.IsFalse() }
	if !native.At.IsTrue() || mayBeOn(ciliumMasqAgent) || mayBeOn(ciliumFromPool) || r.partial && native.Rank != statement.Running {
		return
	}
	for _, f := range field.Families {
		if f == cidr.IPv6 && r.byTunnel { // The chart may be older than IPv6's key.
			continue
		}
		masquerades := r.own.Get(ciliumSetting(f, "masquerading"))
		if !r.enabled(f).IsTrue() || masquerades.Exists() && !masquerades.At.IsTrue() || r.own.Get(ciliumSetting(f, "native routing CIDR")).Exists() {
			continue
		}
		severity, key := plan.SeverityWarning, familyKey(f)+"NativeRoutingCIDR"
		if native.Rank == statement.Running && masquerades.Rank == statement.Running {
			severity, key = r.ifMissing(), familyKey(f)+"-native-routing-cidr"
		}
		r.Report(severity, plan.CodeFlagConflict, field.Label(native.At)+" turns on native routing, but there is no "+key+": Cilium's agent exits without one",
			"set "+key+" to a CIDR that covers the pod range", field.Source(native.At))
	}
}
