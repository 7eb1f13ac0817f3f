package manifest

import (
	"fmt"
	"maps"
	"slices"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

const (
	maxSplitRounds = 8 // each reads every cluster, and parts what still conflicts
	maxOwnFindings = 5 // that are reported beside the one of several clusters
)

func isSeveral(f plan.Finding) bool { return f.Code == plan.CodeSeveralClusters }

// isConflict reports whether f may come of mixing clusters. It leaves out one tool's
// overriding another's value, which is common within a cluster.
func isConflict(f plan.Finding) bool {
	return len(f.Sources) > 1 && (isSeveral(f) ||
		f.Code == plan.CodeContradiction && (f.Severity == plan.SeverityError || f.Sources[0].Field == f.Sources[1].Field))
}

// split looks for clusters among in's files, given their findings as one. It tries each
// guess by reading it, so the clusters that it returns have no conflict that paths can end.
func (in *Input) split(mixed []plan.Finding, o CheckOptions) ([]plan.Finding, map[string][]string) {
	l := newLayout(in)
	conflicts := l.part(mixed)
	if len(conflicts) == 0 && !l.partTwins() {
		return foldDocuments(mixed), nil
	}
	var clusters map[string][]string
	var own []plan.Finding
	var having map[string][]string // the clusters that have each
	for range maxSplitRounds {
		clusters, own, having = l.clusters(), nil, map[string][]string{}
		all, names := maps.Clone(clusters), slices.Sorted(maps.Keys(clusters))
		maps.Copy(all, in.loader.Clusters)
		delete(all, in.Name)
		parts, err := in.loader.load(all, names, func(string) string { return in.Name })
		if err != nil || len(parts) < 2 {
			return foldDocuments(mixed), nil
		}
		for i, part := range parts {
			findings, _ := part.findings(o)
			for _, f := range findings {
				own, having[keyOf(f)] = append(own, f), append(having[keyOf(f)], names[i])
			}
		}
		if len(l.part(own)) == 0 {
			break
		}
	}
	own = distinct.By(own, keyOf)
	lost, gained := without(mixed, own), without(own, mixed)
	evidence := slices.Concat(conflicts, lost)
	slices.SortStableFunc(evidence, worstFirst)
	switch {
	case len(conflicts) == 0 && !slices.ContainsFunc(slices.Concat(lost, gained), isError):
		return foldDocuments(mixed), nil // It makes no difference.
	case len(conflicts) > 0 && !l.isSure(conflicts, len(clusters)):
		return distinct.By(append(conflicts[:1], mixed...), func(f plan.Finding) string { return keyOf(f) + f.Message }), clusters
	}
	own = foldDocuments(own)
	for i, f := range own {
		own[i].Message += " (in " + phrase.List(having[keyOf(f)], phrase.Quote) + ")"
	}
	slices.SortStableFunc(own, worstFirst)
	several := severalFinding(clusters, evidence, len(own)-maxOwnFindings)
	return append([]plan.Finding{several}, own[:min(len(own), maxOwnFindings)]...), clusters
}

func isError(f plan.Finding) bool { return f.Severity == plan.SeverityError }

// without returns the errors and warnings that others has nothing like.
func without(findings, others []plan.Finding) []plan.Finding {
	known := map[string]bool{}
	for _, f := range others {
		known[f.Code+f.Range.String()] = true
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f plan.Finding) bool {
		return f.Severity == plan.SeverityInfo || known[f.Code+f.Range.String()]
	})
}

// severalFinding stands for the evidence, which is worst first. Since that holds if the
// files are one cluster after all, it is as severe.
func severalFinding(clusters map[string][]string, evidence []plan.Finding, unlisted int) plan.Finding {
	names := slices.Sorted(maps.Keys(clusters))
	f := plan.Finding{Code: plan.CodeSeveralClusters, Severity: plan.SeverityWarning, Fix: "check each cluster's files separately"}
	f.Message = fmt.Sprintf("the files seem to describe %d clusters: %s", len(names), phrase.List(names, phrase.Quote))
	if len(evidence) == 0 {
		f.Message += "; read as one, they hide each other's faults"
		f.Sources = []plan.Source{{File: clusters[names[0]][0]}}
	} else {
		f.Message += "; read as one, " + evidence[0].Message
		f.Severity, f.Sources = evidence[0].Severity, evidence[0].Sources
	}
	if unlisted > 0 {
		f.Message += fmt.Sprintf("; separately they have %s than are listed", phrase.Count(unlisted, "more finding"))
	}
	return f
}

// foldDocuments keeps one finding for each file that holds several clusters, which no path can part.
func foldDocuments(findings []plan.Finding) []plan.Finding {
	var kept []plan.Finding
	seen := map[string]bool{}
	for _, f := range findings {
		if isSeveral(f) && len(f.Sources) > 1 && f.Sources[0].File == f.Sources[1].File {
			if seen[f.Sources[0].File] {
				continue
			}
			seen[f.Sources[0].File], f.Fix = true, "give each cluster in this file one of its own, and check those separately"
		}
		kept = append(kept, f)
	}
	return kept
}

// installerOf returns the installer whose pod range a file gives by itself, if any.
func installerOf(f File) string {
	if len(f.Data) > maxSearchedFile { // It is a dump.
		return ""
	}
	c, _ := Read(f) // Its errors have been reported.
	for _, n := range c.Networks {
		if row := component.Of(n.Component); n.Role == plan.RolePod && row.Pods == component.Installer {
			return row.Tool
		}
	}
	return ""
}
