package manifest

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// CheckOptions adjust [Input.Check]. The zero value is valid.
type CheckOptions struct {
	// UpgradeTo adds the findings of [plan.CheckUpgrade] for this release.
	UpgradeTo proxymode.Version
	// Ignore leaves out the findings with these codes. Add [plan.GapUnresolvedValue]
	// to let placeholders pass.
	Ignore []string
}

// A Result is the outcome of [Input.Check]. Its Err method gives the verdict.
type Result struct {
	plan.Report     // the findings are worst first
	Ignored     int // how many findings were left out
	// Clusters suggests how to split the files, or is nil if they seem to be one cluster's.
	// Load again with these in Options.Clusters, in place of this Input's. That ends the finding
	// [plan.CodeSeveralClusters] or, if there is none, the first [plan.CodeContradiction].
	Clusters map[string][]string
}

// Check runs [plan.Check] and [plan.Unchecked] on in.Cluster, and checks it as each
// Kustomize overlay builds it. If the files describe several clusters, one finding says so,
// in place of all that come of mixing them; beside it are the worst that any has by itself.
func (in *Input) Check(o CheckOptions) Result {
	var r Result
	r.Findings, r.Ignored = in.findings(o)
	r.Gaps = plan.Unchecked(in.Cluster)
	if c := in.Cluster; !o.UpgradeTo.IsZero() && !c.ProxyDisabled && c.Proxy == nil {
		r.Gaps = append(r.Gaps, plan.Gap{
			Check: plan.GapProxy, Minor: true,
			Reason: "kube-proxy's config was not found, so its mode and fields were not checked for the upgrade",
			Fix:    "add the output of kubectl -n kube-system get configmap,daemonset kube-proxy -o json",
		})
	}
	for i, g := range r.Gaps {
		r.Gaps[i].Minor = g.Minor || g.Check == plan.GapUnresolvedValue && slices.Contains(o.Ignore, g.Check)
	}
	if !slices.Contains(o.Ignore, plan.CodeSeveralClusters) {
		r.Findings, r.Clusters = in.split(r.Findings, o)
	}
	slices.SortStableFunc(r.Findings, worstFirst)
	return r
}

// findings returns those of in.Cluster, and what each other overlay adds to them.
func (in *Input) findings(o CheckOptions) (findings []plan.Finding, ignored int) {
	check := func(c plan.Cluster) []plan.Finding {
		return append(plan.Check(c), plan.CheckUpgrade(c, o.UpgradeTo)...)
	}
	findings = check(in.Cluster)
	seen := map[string]bool{}
	for _, f := range findings {
		seen[keyOf(f)] = true
	}
	for overlay, variant := range in.variants() {
		for _, f := range check(variant) {
			if !seen[keyOf(f)] {
				f.Message += " (as " + phrase.Printable(overlay) + " builds it)"
				seen[keyOf(f)], findings = true, append(findings, f)
			}
		}
	}
	all := len(findings)
	findings = slices.DeleteFunc(findings, func(f plan.Finding) bool { return slices.Contains(o.Ignore, f.Code) })
	return findings, all - len(findings)
}

// variants yields the cluster once more for each overlay that builds an object otherwise
// than in.Cluster has it, with the name of the overlay's kustomization.
func (in *Input) variants() iter.Seq2[string, plan.Cluster] {
	return func(yield func(string, plan.Cluster) bool) {
		if in.overlays == nil {
			return
		}
		for _, overlay := range in.overlays.rivals {
			if !yield(overlay, in.loader.edit(in.Name, in.overlays.preferring(overlay))) {
				return
			}
		}
	}
}

func keyOf(f plan.Finding) string { return fmt.Sprint(f.Code, f.Severity, f.Range, f.Sources) }

func worstFirst(a, b plan.Finding) int {
	order := []plan.Severity{plan.SeverityError, plan.SeverityWarning, plan.SeverityInfo}
	return cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity))
}
