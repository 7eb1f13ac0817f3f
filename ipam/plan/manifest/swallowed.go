package manifest

import (
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// dropSwallowedLines cuts each value that c keeps as it is written where a stray
// quote has joined the next lines to it, since those can be secrets.
func dropSwallowedLines(c *plan.Cluster) {
	texts := []*string{(*string)(&c.CNI.Name), &c.Windows.NetworkName}
	for i := range c.Networks {
		texts = append(texts, &c.Networks[i].Name)
	}
	for i := range c.Nodes {
		texts = append(texts, &c.Nodes[i].Name, &c.Nodes[i].Kernel)
	}
	for _, p := range []*proxymode.Config{c.Proxy, c.Windows.Proxy} {
		if p == nil {
			continue
		}
		texts = append(texts, (*string)(&p.Mode), &p.ClusterCIDR, &p.DetectLocalMode, &p.DetectLocal.BridgeInterface,
			&p.DetectLocal.InterfaceNamePrefix, &p.Winkernel.NetworkName, &p.Winkernel.SourceVIP)
		for _, list := range [][]string{p.NodePortAddresses, p.IPVS.ExcludeCIDRs} {
			for i := range list {
				texts = append(texts, &list[i])
			}
		}
	}
	for _, text := range texts {
		*text = phrase.BeforeKey(*text)
	}
}
