package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

// ErrIncomplete is wrapped by the error of [Input.InUse] if its result may lack an address.
var ErrIncomplete = errors.New("manifest: some addresses may be missing")

// InUse returns every address that in's files put to any use, merged: ranges, nodes'
// blocks and addresses, and what is held. The files may describe many clusters. It fails
// if a path could not be read, or is named and gave nothing. If only some value could not
// be, such as a placeholder, it returns the rest and an error that wraps [ErrIncomplete].
func (in *Input) InUse() ([]cidr.Range, error) {
	errs := in.Errors
	if len(in.Cluster.Files) > 0 && !in.loader.Complete {
		errs = slices.Concat(errs, in.Unopened, in.unused, templateErrors(in.Cluster))
	}
	if len(errs) > 0 {
		return nil, joined(errs)
	}
	ranges := addressesOf(in.Cluster)
	for _, variant := range in.variants() {
		ranges = append(ranges, addressesOf(variant)...)
	}
	for _, f := range in.Files { // A Cluster keeps one value of each setting.
		own, err := rangesInFile(f)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, own...)
	}
	return cidr.Merge(ranges...), incomplete(in.Cluster)
}

// incomplete returns an error for the first thing in c's files that may hide an address.
func incomplete(c plan.Cluster) error {
	for _, f := range c.Findings {
		if f.Code == plan.CodeInvalidValue || f.Code == plan.CodeRefusedValue && f.Severity != plan.SeverityInfo {
			return fmt.Errorf("%w: %s", ErrIncomplete, f)
		}
	}
	for _, g := range c.Gaps {
		if !g.Minor || g.Check == plan.GapUnresolvedValue {
			return fmt.Errorf("%w: %s", ErrIncomplete, g)
		}
	}
	return nil
}

// MissesValues reports whether the files have a value that could not be read, and so may
// be an address in use: a placeholder, a misspelled key, or a patch that was not applied.
func (in *Input) MissesValues() bool {
	return slices.ContainsFunc(in.Cluster.Findings, func(f plan.Finding) bool {
		return f.Severity == plan.SeverityError || f.Code == plan.CodeRefusedValue
	}) || slices.ContainsFunc(in.Cluster.Gaps, func(g plan.Gap) bool {
		if g.Check == plan.GapUnresolvedValue { // No dump is a template.
			return len(g.Sources) == 0 || g.Sources[0].Line > 0
		}
		return !g.Minor
	})
}

var documentMarker = regexp.MustCompile(`(?m)^---\s`)

// rangesInFile reads each document alone if f holds several clusters.
func rangesInFile(f File) ([]cidr.Range, error) {
	whole, _ := Read(f) // Its errors have been reported.
	ranges := addressesOf(whole)
	if !slices.ContainsFunc(whole.Findings, isConflict) {
		return ranges, nil
	}
	for _, doc := range documentMarker.Split(string(f.Data), -1) {
		part, _ := Read(File{Name: f.Name, Data: []byte(doc)})
		if slices.ContainsFunc(part.Findings, isConflict) {
			return nil, &Error{plan.Source{File: f.Name}, "one document holds several clusters, so some ranges would be missed; give each its own file", ErrSyntax}
		}
		ranges = append(ranges, addressesOf(part)...)
	}
	return ranges, nil
}

func addressesOf(c plan.Cluster) (ranges []cidr.Range) {
	for _, n := range slices.Concat(c.Networks, c.InUse()) {
		ranges = append(ranges, n.Range)
	}
	for _, n := range c.Nodes {
		ranges = append(ranges, n.PodCIDRs.Ranges()...)
		for _, block := range n.CNIBlocks {
			ranges = append(ranges, cidr.RangeOfPrefix(block))
		}
	}
	return ranges
}
