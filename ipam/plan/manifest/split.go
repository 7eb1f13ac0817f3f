package manifest

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

const (
	maxSplitRounds = 8 // each reads every cluster, and parts what still conflicts
	maxOwnFindings = 5 // that are reported beside the one of several clusters
)

func isSeveral(f plan.Finding) bool { return f.Code == plan.CodeSeveralClusters }

func isError(f plan.Finding) bool { return f.Severity == plan.SeverityError }

// A trial is what some clusters gave when each was read by itself.
type trial struct {
	clusters map[string][]string
	findings []plan.Finding
	having   map[string][]string // the clusters that have each finding, by its key
}

// split looks for clusters among in's files, given their findings as one. It tries each
// guess by reading it, so the clusters that it returns have no conflict that paths can end.
func (in *Input) split(mixed []plan.Finding, o CheckOptions) ([]plan.Finding, map[string][]string) {
	l := newLayout(in)
	conflicts := l.part(mixed, false)
	isGuess := len(conflicts) == 0
	if isGuess {
		conflicts = l.part(mixed, true)
	}
	t := l.settle(o)
	if len(t.clusters) < 2 {
		return foldDocuments(mixed), nil
	}
	if isGuess && len(conflicts) > 0 { // The findings stand, led by the one that the clusters would end.
		return distinct.By(append(conflicts[:1], mixed...), func(f plan.Finding) string { return keyOf(f) + f.Message }), t.clusters
	}
	lost, gained := without(mixed, t.findings), without(t.findings, mixed)
	if len(conflicts) == 0 && !slices.ContainsFunc(slices.Concat(lost, gained), isError) {
		return foldDocuments(mixed), nil // It makes no difference.
	}
	own := foldDocuments(distinct.By(t.findings, keyOf))
	for i, f := range own {
		own[i].Message += " (in " + phrase.List(distinct.Values(t.having[keyOf(f)]), phrase.Quote) + ")"
	}
	slices.SortStableFunc(own, worstFirst)
	several := severalFinding(t.clusters, slices.Concat(conflicts, lost), len(own)-maxOwnFindings)
	return append([]plan.Finding{several}, own[:min(len(own), maxOwnFindings)]...), t.clusters
}

// settle parts the clusters until none has a conflict that shows another.
func (l *layout) settle(o CheckOptions) (t trial) {
	for range maxSplitRounds {
		l.nameTwins()
		l.closeInventories()
		clusters := l.clusters()
		if len(clusters) < 2 || maps.EqualFunc(clusters, t.clusters, slices.Equal) {
			break
		}
		t = l.try(clusters, o)
		conflicts := l.part(t.findings, false)
		if !maps.EqualFunc(clusters, l.clusters(), slices.Equal) {
			continue
		}
		for _, f := range conflicts { // Their names differ already, but a third file has both.
			for _, at := range f.Sources[:2] {
				l.closed[l.namesOf(path.Clean(at.File)).key()] = true
			}
		}
	}
	return t
}

// try reads clusters in place of l.in. It returns the zero trial if they cannot be.
func (l *layout) try(clusters map[string][]string, o CheckOptions) trial {
	all, names := maps.Clone(clusters), slices.Sorted(maps.Keys(clusters))
	maps.Copy(all, l.in.loader.Clusters)
	delete(all, l.in.Name)
	parts, err := l.in.loader.load(all, names, func(string) string { return l.in.Name })
	if err != nil {
		return trial{}
	}
	t := trial{clusters: clusters, having: map[string][]string{}}
	for i, part := range parts {
		l.learn(part)
		findings, _ := part.findings(o)
		t.findings = append(t.findings, findings...)
		for _, f := range findings {
			t.having[keyOf(f)] = append(t.having[keyOf(f)], names[i])
		}
	}
	return t
}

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

// severalFinding stands for the findings that come of mixing the clusters. Since those hold
// if the files are one cluster after all, it is as severe as the worst.
func severalFinding(clusters map[string][]string, evidence []plan.Finding, unlisted int) plan.Finding {
	names := slices.Sorted(maps.Keys(clusters))
	worst := plan.Finding{Severity: plan.SeverityWarning, Message: "they hide each other's faults", Sources: []plan.Source{{File: clusters[names[0]][0]}}}
	if len(evidence) > 0 {
		worst = slices.MinFunc(evidence, worstFirst)
	}
	f := plan.Finding{
		Code: plan.CodeSeveralClusters, Severity: worst.Severity, Sources: worst.Sources,
		Message: fmt.Sprintf("the files seem to describe %d clusters: %s", len(names), phrase.List(names, phrase.Quote)),
		Fix:     "check each cluster's files separately",
	}
	if !isSeveral(worst) {
		f.Message += "; read as one, " + worst.Message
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
			seen[f.Sources[0].File] = true
			f.Fix = "give each cluster in this file one of its own, and check those separately"
		}
		kept = append(kept, f)
	}
	return kept
}
