package merge

import "slices"

// saved fills in each setting that only a saved plan has.
func (r merger) saved() {
	c, saved := &r.Cluster, r.Saved
	fill(r, "version", &c.Version, saved.Version)
	fill(r, "ipv4Bits", &c.IPv4Bits, saved.IPv4Bits)
	fill(r, "ipv6Bits", &c.IPv6Bits, saved.IPv6Bits)
	fill(r, "allocator", &c.Allocator, saved.Allocator)
	fill(r, "allocatorFlags", &c.AllocatorFlags, saved.AllocatorFlags)
	fill(r, "controllerManagerIPAM", &c.ControllerManagerIPAM, saved.ControllerManagerIPAM)
	if c.Running == nil {
		c.Running = saved.Running
	}
	if c.FeatureGates == nil {
		c.FeatureGates = saved.FeatureGates
	}
	fill(r, "cloudRoutes", &c.CloudRoutes, saved.CloudRoutes)
	fill(r, "proxySkipsKernelCheck", &c.ProxySkipsKernelCheck, saved.ProxySkipsKernelCheck)
	fill(r, "cni", &c.CNI, saved.CNI)
	fill(r, "expectedNodes", &c.ExpectedNodes, saved.ExpectedNodes)
	fill(r, "podsPerNode", &c.PodsPerNode, saved.PodsPerNode)
	fill(r, "apiPort", &c.APIPort, saved.APIPort)
	fill(r, "endpoint", &c.Endpoint, saved.Endpoint)
	fill(r, "proxy", &c.Proxy, saved.Proxy)
	fill(r, "proxyInstaller", &c.ProxyInstaller, saved.ProxyInstaller)
	fill(r, "proxyVersion", &c.ProxyVersion, saved.ProxyVersion)
	fill(r, "proxyDisabled", &c.ProxyDisabled, saved.ProxyDisabled)
	fill(r, "layer2", &c.Layer2, saved.Layer2)
	fill(r, "windows", &c.Windows, saved.Windows)
	if c.Proxy == saved.Proxy && c.Windows.Proxy == saved.Windows.Proxy {
		c.ProxyFields = saved.ProxyFields
	}
	c.Gaps = slices.Concat(saved.Gaps, r.Gaps())
	fillList(r, "defaultPools", &c.DefaultPools, saved.DefaultPools)
	fillList(r, "nodeFamilies", &c.NodeFamilies, saved.NodeFamilies)
	fillList(r, "dns", &c.DNS, saved.DNS)
	fillList(r, "externalIPs", &c.ExternalIPs, saved.ExternalIPs)
	fillList(r, "bootstrap", &c.Bootstrap, saved.Bootstrap)
}

func fill[T comparable](r merger, key string, field *T, saved T) {
	var zero T
	if *field == zero && saved != zero {
		*field = saved
		r.Locate(key, r.SavedAt.Get(key))
	}
}

func fillList[T any](r merger, key string, field *[]T, saved []T) {
	if len(*field) == 0 && len(saved) > 0 {
		*field = saved
		r.Locate(key, r.SavedAt.Get(key))
	}
}
