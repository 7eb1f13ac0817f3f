package main

import (
	"slices"

	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan"
)

type checkReport struct {
	Findings  []clusterFinding `json:"findings"`
	Unchecked []clusterGap     `json:"unchecked"`
	Ignored   int              `json:"ignored"`
	Files     []string         `json:"files"`
	fileReport
}

type clusterFinding struct {
	Cluster string `json:"cluster,omitempty"`
	plan.Finding
}

type clusterGap struct {
	Cluster string `json:"cluster,omitempty"`
	plan.Gap
}

// report merges the clusters' results into one.
func (r checkResult) report() checkReport {
	all := checkReport{Findings: []clusterFinding{}, Unchecked: []clusterGap{}, Ignored: r.ignored}
	for _, c := range r.clusters {
		for _, f := range c.Findings {
			all.Findings = append(all.Findings, clusterFinding{c.Name, f})
		}
		for _, g := range c.Gaps {
			all.Unchecked = append(all.Unchecked, clusterGap{c.Name, g})
		}
		files := reportFiles(c.Input)
		all.Files = append(all.Files, c.Cluster.Files...)
		all.Skipped, all.ReadErrors = append(all.Skipped, files.Skipped...), append(all.ReadErrors, files.ReadErrors...)
	}
	for _, f := range r.mesh {
		all.Findings = append(all.Findings, clusterFinding{r.clusterOf(f), f})
	}
	order := []plan.Severity{plan.SeverityError, plan.SeverityWarning, plan.SeverityInfo}
	slices.SortStableFunc(all.Findings, func(a, b clusterFinding) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	all.Files, all.Skipped, all.ReadErrors = list(distinct.Values(all.Files)), list(distinct.Values(all.Skipped)), list(distinct.Values(all.ReadErrors))
	return all
}

// clusterOf returns the first cluster that read the file in which f is located.
func (r checkResult) clusterOf(f plan.Finding) string {
	for _, c := range r.clusters {
		if len(f.Sources) > 0 && slices.Contains(c.Cluster.Files, f.Sources[0].File) {
			return c.Name
		}
	}
	return ""
}
