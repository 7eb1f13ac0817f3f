package plan

import (
	"cmp"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/proxymode"
)

// This file works out what depends on the version, or on another component. Like
// normalize.go, it replaces slices and pointers and never writes through them.

// release returns the version by which an installer picks its defaults. It is zero,
// and so taken as recent, if not even a kubelet shows it.
func (c Cluster) release() proxymode.Version {
	if !c.Version.IsZero() || len(c.Nodes) == 0 {
		return c.Version
	}
	return slices.MaxFunc(c.Nodes, func(a, b Node) int { return a.Kubelet.Compare(b.Kubelet) }).Kubelet
}

// defaultProxyMode gives kube-proxy the mode that its installer picks.
func (r *resolved) defaultProxyMode() {
	if r.Proxy == nil || r.ProxyInstaller == "" || r.Proxy.Mode != "" || r.isUnread("proxy.mode") {
		return
	}
	config := *r.Proxy
	config.Mode = component.Of(r.ProxyInstaller).ProxyMode.At(cmp.Or(r.ProxyVersion, r.release()))
	r.Proxy = &config
}

// defaultMasks fills in the node masks that the installer or the allocator has in place of Kubernetes'.
func (r *resolved) defaultMasks() {
	defaults := component.Of(cmp.Or(r.AllocatorFlags.Installer, r.AllocatorFlags.Program)).NodeMask
	for _, f := range bothFamilies {
		bits, byDefault := byFamily(f, &r.IPv4Bits, &r.IPv6Bits), defaults.At(r.release()).Of(f)
		if *bits == 0 && byDefault != defaultBits(f) && (hasFamily(r.withRole(RolePod), f) || r.AllocatorFlags.Program != "") {
			*bits = byDefault
		}
	}
}

// overrideAdvertised lets kube-apiserver's flag override an installer's advertise
// address, which stays an address of a node.
func (r *resolved) overrideAdvertised() {
	isFlag := func(n Network) bool { return n.Advertised && n.Component == KubeAPIServer }
	if slices.ContainsFunc(r.Networks, isFlag) {
		networks := slices.Clone(r.Networks)
		for i, n := range networks {
			networks[i].Advertised = isFlag(n)
		}
		r.setNetworks(networks)
	}
}

// extendServiceCIDR applies the one change of kube-apiserver's flag that reaches the
// primary ServiceCIDR: a second family.
func (r *resolved) extendServiceCIDR() {
	object, flag := inEffect(r.withRole(RoleService)), r.flagServices()
	if len(object) == 1 && object[0].isObject() && len(familiesOf(flag)) == 2 && len(flag) == 2 && flag[0].Range == object[0].Range {
		added := object[0]
		added.Range, added.Written, added.Source = flag[1].Range, "", flag[1].Source
		last := slices.Index(r.Networks, object[0])
		r.setNetworks(slices.Insert(slices.Clone(r.Networks), last+1, added))
	}
}

// createPools brings the networks of DefaultPools in line with the pod range.
func (r *resolved) createPools() {
	if len(r.DefaultPools) == 0 {
		return
	}
	networks, pools := slices.Clone(r.Networks), slices.Clone(r.DefaultPools)
	own := filter(r.valid, func(n Network) bool {
		return n.Role == RolePod && n.isActive() && !slices.ContainsFunc(pools, func(p DefaultPool) bool { return p.made(n) })
	})
	for i, p := range pools {
		want := r.rangeOfPool(p)
		if slices.ContainsFunc(own, func(n Network) bool { return n.Component == p.Pool.Component && n.Range.Family() == p.Family }) {
			want = cidr.Range{}
		}
		switch at := slices.IndexFunc(networks, p.made); {
		case at >= 0 && want.IsValid():
			networks[at].Range = want
		case at >= 0:
			networks = slices.Delete(networks, at, at+1)
		case want.IsValid() && !slices.ContainsFunc(networks, func(n Network) bool { return n.Component == p.Pool.Component && n.Range == want }):
			p.Pool.Range = want
			networks = append(networks, p.Pool)
		}
		pools[i].Current = want
	}
	r.DefaultPools = pools
	r.setNetworks(networks)
}

// made reports whether n is p's network, and has not been edited since.
func (p DefaultPool) made(n Network) bool {
	return n.isValid() && n.Range == p.Current && n.Role == RolePod && n.Component == p.Pool.Component && n.Default == p.Pool.Default && n.isActive()
}

// rangeOfPool returns the range that p gets, or the zero Range if it is not created.
func (r *resolved) rangeOfPool(p DefaultPool) cidr.Range {
	if !p.FollowsPods {
		if hasFamily(r.flagPods, p.Family) || len(r.flagPods) == 0 && p.Family == cidr.IPv4 {
			return p.Pool.Range
		}
		return cidr.Range{}
	}
	pods := r.podsSeenByCNI()
	switch same := ofFamily(pods, p.Family); {
	case len(same) > 0:
		return same[0].Range
	case p.AvoidsHosts && p.Pool.Range.IsValid():
		return r.freeOfHosts(p.Pool)
	case len(pods) > 0, r.operatorLacksRange():
		return cidr.Range{}
	}
	return p.Pool.Range
}

// podsSeenByCNI returns the pod ranges that a CNI can find by itself. It reads the
// installer's own config, even where a flag overrides that.
func (r *resolved) podsSeenByCNI() []Network {
	bounds := r.poolBounds()
	isBundled := component.Of(r.CNI.Manager).Pods == component.Installer && r.CNI.IPAM == IPAMPools
	if isBundled || len(bounds) == 0 && len(r.flagPods) > 0 && r.flagPods[0].row().SharesPodRange {
		return r.flagPods
	}
	return bounds
}

// poolBounds returns the pod ranges in which a CNI's operator must create its pools.
func (r *resolved) poolBounds() []Network {
	return filter(r.withRole(RolePod), func(n Network) bool { return n.row().BoundsPools })
}

// operatorLacksRange reports whether a CNI's operator needs the installer's pod range, and finds none.
func (r *resolved) operatorLacksRange() bool {
	return r.CNI.Installing && len(r.poolBounds()) == 0 && slices.ContainsFunc(r.valid, func(n Network) bool { return n.row().BoundsPools })
}

// freeOfHosts returns pool's range, unless a host is in it and the CNI has a spare one with none.
func (r *resolved) freeOfHosts(pool Network) cidr.Range {
	hosts := newAddressSet(append(rangesOf(filter(r.valid, func(n Network) bool { return n.Role == RoleNode || n.Role == RoleVIP })), r.nodeAddresses()...))
	if spare, err := cidr.ParseRange(pool.row().SparePods); err == nil && hosts.Overlaps(pool.Range) {
		if free := lowestBlock(hosts.without(spare), prefixBits(pool.Range)); free.IsValid() {
			return cidr.RangeOfPrefix(free)
		}
	}
	return pool.Range
}
