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

// A poolConfig is what the flags or the pools file specify.
type poolConfig struct {
	ipam.Config
	selectors []labels.Selector // one for each pool
}

func configFromFlags(opts options) poolConfig {
	pool := ipam.Pool{Name: "default", Ranges: opts.clusterCIDR.Ranges(), IPv4Bits: opts.ipv4Bits, IPv6Bits: opts.ipv6Bits}
	return poolConfig{ipam.Config{Pools: []ipam.Pool{pool}}, []labels.Selector{labels.Everything()}}
}

// parseConfig reads an ipam.Config in which a pool may have a nodeSelector.
func parseConfig(data []byte) (poolConfig, error) {
	var file struct {
		Pools []struct {
			ipam.Pool
			NodeSelector metav1.LabelSelector `json:"nodeSelector"`
		} `json:"pools"`
		Reserved []cidr.Range `json:"reserved"`
	}
	if err := yaml.UnmarshalStrict(data, &file); err != nil {
		return poolConfig{}, err
	}
	if len(file.Pools) == 0 {
		return poolConfig{}, errors.New("no pools; to stop assigning CIDRs, mark each pool as draining")
	}
	c := poolConfig{Config: ipam.Config{Reserved: file.Reserved}}
	for _, pool := range file.Pools {
		if pool.Manual {
			return poolConfig{}, fmt.Errorf("pool %q: manual is not supported; use nodeSelector", pool.Name)
		}
		selector, err := metav1.LabelSelectorAsSelector(&pool.NodeSelector)
		if err != nil {
			return poolConfig{}, fmt.Errorf("pool %q: nodeSelector: %w", pool.Name, err)
		}
		c.Pools = append(c.Pools, pool.Pool)
		c.selectors = append(c.selectors, selector)
	}
	return c, nil
}

// requestFor names the pools that select a node, in the order to try them.
func (c poolConfig) requestFor(nodeLabels labels.Set) (req ipam.Request, ok bool) {
	for i, selector := range c.selectors {
		if selector.Matches(nodeLabels) {
			req.Pools = append(req.Pools, c.Pools[i].Name)
			// The file may change before this is served, and give the name to ranges that are for other nodes.
			req.Within = append(req.Within, c.Pools[i].Ranges...)
		}
	}
	return req, len(req.Pools) > 0
}
