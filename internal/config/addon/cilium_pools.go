package addon

import (
	"cmp"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// listOnlySince is the first chart without clusterPoolIPv4PodCIDR. Those up to
// 1.18 fail on that key, and later ones ignore it.
var listOnlySince = proxymode.Version{Major: 1, Minor: 14}

// poolInValues returns the cluster pool whose keys begin with prefix.
func (r *cilium) poolInValues(values tree.Node, prefix string, from reader.Chart) tree.Node {
	list, single := values.Get("ipam", "operator", prefix+"PodCIDRList"), values.Get("ipam", "operator", prefix+"PodCIDR")
	r.CheckSpelling(single.Or(list))
	version := field.ParseVersion(cmp.Or(from.Version, values.Get("image", "tag").Text()))
	isRecent := version.Compare(listOnlySince) >= 0
	if single.Exists() && (isRecent || version.IsZero()) {
		r.Report(plan.SeverityWarning, plan.CodeRefusedValue, field.Label(single)+": from "+listOnlySince.String()+" on, Cilium's chart refuses or ignores this key",
			"move the range to the list "+prefix+"PodCIDRList", field.Source(single))
	}
	if list.IsEmpty() && !isRecent {
		return single
	}
	return list
}

// setPool leaves the pool unparsed, since the mode may leave it unused.
func (r *cilium) setPool(f cidr.Family, pool, mask tree.Node, rank statement.Rank) {
	if !pool.IsEmpty() || pool.IsList() {
		text := strings.Join(field.SplitList(strings.Join(pool.Texts(), ",")), ",")
		r.own.Put(ciliumSetting(f, "pool"), statement.Value{At: pool, Rank: rank, Text: text})
	}
	r.own.Set(ciliumSetting(f, "mask size"), mask, rank)
}

// ownPools adds the pools and the nodes' blocks. With no mode, it goes by what is there.
func (r *cilium) ownPools(mode statement.Value) {
	if mode.Text == "multi-pool" || !mode.Exists() && len(r.poolObjects) > 0 {
		r.podPools()
	} else {
		r.clusterPool()
	}
	for _, n := range r.nodes {
		r.AddCNINode(n)
	}
}

func (r *cilium) clusterPool() {
	for _, f := range field.Families {
		r.checkRenderedPool(f)
		on, follows := r.enabled(f), r.followsPodRange(f)
		if !follows && (on.IsFalse() || f == cidr.IPv6 && !on.Exists()) {
			continue
		}
		s := ciliumSyntax.Only(f)
		pool, mask := r.own.Get(ciliumSetting(f, "pool")).At, r.own.Get(ciliumSetting(f, "mask size")).Known()
		if pool.IsList() && pool.IsEmpty() && !follows {
			r.Refused(pool, "Cilium's operator exits on an empty list", "list a pool, or remove the key to get the chart's default")
		}
		stated := r.Sized(refuseRepeats(r.Parser, r.Ranges(pool, s)), mask)
		var defaults []plan.Network
		if at := r.defaults; !pool.Exists() && at.Exists() {
			at.Field = strings.Replace(at.Field, "IPv4", f.String(), 1)
			defaults = r.Sized(s.ComponentDefaults(at, f), mask)
		}
		switch {
		case follows:
			for _, pool := range append(stated, defaults...) {
				r.DefaultPool(plan.DefaultPool{Family: f, Pool: pool})
			}
		case len(defaults) > 0:
			r.FallbackPool(defaults[0])
		default:
			r.Add(stated...)
		}
	}
}

// checkRenderedPool applies the rule of operator/pkg/ipam/allocator/clusterpool, that a
// family has a pool exactly if it is enabled. The chart sees to that, but an edit may not.
func (r *cilium) checkRenderedPool(f cidr.Family) {
	key := "cluster-pool-" + familyKey(f) + "-cidr"
	on, pool := r.rendered.Get("enable-"+familyKey(f)), r.rendered.Get(key)
	switch {
	case r.rendered.Get("ipam").Text() != "cluster-pool":
	case on.IsTrue() && pool.IsEmpty():
		r.Report(r.ifMissing(), plan.CodeRefusedValue, field.Describe(on)+": Cilium's operator exits without a pool of that family",
			"add "+key+", or turn the family off", field.Source(on))
	case on.IsFalse() && !pool.IsEmpty():
		r.Conflict(pool, field.Source(on), "Cilium's operator exits, since "+f.String()+" is off", "remove the pool, or turn the family on")
	}
}
