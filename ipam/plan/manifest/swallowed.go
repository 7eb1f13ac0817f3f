package manifest

import (
	"slices"
	"strings"

	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// dropSwallowedLines cuts each value that c keeps as it is written to its
// [phrase.Excerpt], since YAML may have joined a secret to it.
func dropSwallowedLines(c *plan.Cluster) {
	cut := func(texts ...*string) {
		for _, text := range texts {
			*text = phrase.Excerpt(*text)
		}
	}
	cut((*string)(&c.CNI.Name), &c.Windows.NetworkName, &c.Endpoint)
	var names []*string
	for _, networks := range [][]plan.Network{c.Networks, c.Held} {
		for i := range networks {
			names = append(names, &networks[i].Name)
		}
	}
	for i := range c.Nodes {
		cut(&c.Nodes[i].Kernel)
		names = append(names, &c.Nodes[i].Name)
	}
	for i := range c.Bootstrap {
		names = append(names, &c.Bootstrap[i].Name)
	}
	for i := range c.ExternalIPs {
		cut(&c.ExternalIPs[i].Service)
	}
	for i := range c.PoolsFile.Pools {
		names = append(names, &c.PoolsFile.Pools[i].Name)
	}
	for _, name := range names {
		*name = phrase.Name(*name)
	}
	for _, p := range []*proxymode.Config{c.Proxy, c.Windows.Proxy} {
		if p == nil {
			continue
		}
		cut((*string)(&p.Mode), &p.DetectLocalMode, &p.DetectLocal.BridgeInterface,
			&p.DetectLocal.InterfaceNamePrefix, &p.Winkernel.NetworkName)
		addresses := []*string{&p.ClusterCIDR, &p.Winkernel.SourceVIP}
		for i, entry := range p.NodePortAddresses {
			if !slices.Contains([]string{"primary", "localhost", "all"}, strings.ToLower(strings.TrimSpace(entry))) {
				addresses = append(addresses, &p.NodePortAddresses[i])
			}
		}
		for i := range p.IPVS.ExcludeCIDRs {
			addresses = append(addresses, &p.IPVS.ExcludeCIDRs[i])
		}
		for _, text := range addresses {
			if cut(text); !phrase.IsAttempt(*text) {
				*text = "..."
			}
		}
	}
}
