package main

import (
	"fmt"
	"regexp"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// rangesInUse returns every address that the files at paths put to any use. They
// may be of many clusters, and a Cluster keeps one value of each setting, so each
// file is read alone as well as with the others.
func (c *console) rangesInUse(paths []string) ([]cidr.Range, error) {
	b, err := c.gather(paths, nil, nil)
	if err != nil {
		return nil, err
	}
	in := c.parse(b)
	if err := in.requireEverything(); err != nil {
		return nil, err
	}
	c.noteUnread(input{cluster: in.cluster})
	ranges := addressesOf(in.cluster)
	for _, variant := range in.result.Variants() {
		ranges = append(ranges, addressesOf(variant)...)
	}
	for _, f := range in.files {
		own, err := rangesInFile(f)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, own...)
	}
	for _, f := range in.cluster.Findings {
		if f.Code == plan.CodeInvalidValue {
			c.note("not avoided: %s", f)
		}
	}
	if len(ranges) == 0 {
		return nil, fmt.Errorf("no network to avoid in %s", fewOf(paths))
	}
	return cidr.Merge(ranges...), nil
}

var documentMarker = regexp.MustCompile(`(?m)^---\s`)

// rangesInFile reads each document alone if f holds several clusters.
func rangesInFile(f manifest.File) ([]cidr.Range, error) {
	whole, _ := manifest.Read(f) // Its errors have been reported.
	ranges := addressesOf(whole)
	if !slices.ContainsFunc(whole.Findings, suggestsClusters) {
		return ranges, nil
	}
	for _, doc := range documentMarker.Split(string(f.Data), -1) {
		part, _ := manifest.Read(manifest.File{Name: f.Name, Data: []byte(doc)})
		if slices.ContainsFunc(part.Findings, suggestsClusters) {
			return nil, fmt.Errorf("%s: one document holds several clusters, so some ranges would be missed; give each its own file", f.Name)
		}
		ranges = append(ranges, addressesOf(part)...)
	}
	return ranges, nil
}

// addressesOf returns c's networks, its nodes' blocks, and all else that it uses.
func addressesOf(c plan.Cluster) []cidr.Range {
	var ranges []cidr.Range
	for _, n := range slices.Concat(c.Networks, c.InUse()) {
		ranges = append(ranges, n.Range)
	}
	blocks, _ := rangesOfNodes(c.Nodes)
	return append(ranges, blocks...)
}

func rangesOfNodes(nodes []plan.Node) (blocks, addresses []cidr.Range) {
	for _, n := range nodes {
		blocks = append(blocks, n.PodCIDRs.Ranges()...)
		for _, block := range n.CNIBlocks {
			blocks = append(blocks, cidr.RangeOfPrefix(block))
		}
		for _, a := range n.Addresses {
			addresses = append(addresses, cidr.RangeFrom(a, a))
		}
	}
	return blocks, addresses
}
