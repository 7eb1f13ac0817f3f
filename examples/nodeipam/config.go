package main

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// A layout is what the flags or the pools file ask for.
type layout struct {
	config    ipam.Config
	selectors []labels.Selector // one for each of config.Pools
}

func layoutOfFlags(opts options) layout {
	pool := ipam.Pool{Name: "default", IPv4Bits: opts.ipv4Bits, IPv6Bits: opts.ipv6Bits}
	for _, p := range opts.clusterCIDR.Prefixes() {
		pool.Ranges = append(pool.Ranges, cidr.RangeOfPrefix(p))
	}
	return layout{ipam.Config{Pools: []ipam.Pool{pool}}, []labels.Selector{labels.Everything()}}
}

// parseLayout reads an ipam.Config in which a pool may have a nodeSelector.
func parseLayout(data []byte) (layout, error) {
	var file struct {
		Pools []struct {
			ipam.Pool
			NodeSelector metav1.LabelSelector `json:"nodeSelector"`
		} `json:"pools"`
		Reserved []cidr.Range `json:"reserved"`
	}
	if err := yaml.UnmarshalStrict(data, &file); err != nil {
		return layout{}, err
	}
	if len(file.Pools) == 0 {
		return layout{}, errors.New("no pools; to stop serving nodes, mark each pool as draining")
	}
	l := layout{config: ipam.Config{Reserved: file.Reserved}}
	for _, pool := range file.Pools {
		if pool.Manual {
			return layout{}, fmt.Errorf("pool %q: manual has no meaning here; use nodeSelector", pool.Name)
		}
		selector, err := metav1.LabelSelectorAsSelector(&pool.NodeSelector)
		if err != nil {
			return layout{}, fmt.Errorf("pool %q: nodeSelector: %w", pool.Name, err)
		}
		l.config.Pools = append(l.config.Pools, pool.Pool)
		l.selectors = append(l.selectors, selector)
	}
	return l, nil
}

// poolsFor names the pools that select a node, in the order in which to try them.
func (l layout) poolsFor(nodeLabels labels.Set) []string {
	var names []string
	for i, selector := range l.selectors {
		if selector.Matches(nodeLabels) {
			names = append(names, l.config.Pools[i].Name)
		}
	}
	return names
}
