package plan

import (
	"slices"

	"example.com/cidrplan/internal/phrase"
)

// A Gap is an input that [Check] lacked, so that some checks were skipped.
type Gap struct {
	// Check is one of the Gap constants. It is stable; the wording of the rest is not.
	Check   string   `json:"check"`
	Reason  string   `json:"reason"`            // what is missing, and what was skipped
	Fix     string   `json:"fix"`               // what to supply
	Sources []Source `json:"sources,omitempty"` // the places involved, if any
	// Variables names those that stand in place of the values, as in ${NAME}.
	Variables []string `json:"variables,omitempty"`
	// Role is RolePod or RoleService if all that was not read is that range.
	// [Cluster.WithRanges] then closes the gap.
	Role Role `json:"role,omitempty"`
	// Partial says that the ranges of that Role which were read are only some of them.
	Partial bool `json:"partial,omitempty"`
	// Minor says that [Verify] passes in spite of it, as for the address of one host.
	// That address may still be in use.
	Minor bool `json:"minor,omitempty"`
}

// The values of Gap.Check.
const (
	GapPodRange        = "pod-range"        // no pod range is known
	GapServiceRange    = "service-range"    // no service range is known
	GapVersion         = "version"          // the Kubernetes version is not known
	GapFeatureGate     = "feature-gate"     // kube-proxy has feature gates that may not exist
	GapUnresolvedValue = "unresolved-value" // values are placeholders, or files are templates
	GapTemplate        = "template"         // a file that was meant to be read is a template, and only its literal part was
	GapUnreadable      = "unreadable"       // files or folders could not be opened or decoded
	GapProxy           = "kube-proxy"       // an upgrade was checked without kube-proxy's config
	GapUnrecognized    = "unrecognized"     // a file that was meant to be read holds nothing known
	GapKustomize       = "kustomize"        // part of a kustomization could not be applied
	GapKustomizeBase   = "kustomize-base"   // a kustomization includes what is not among the files
	GapKustomizeRemote = "kustomize-remote" // a kustomization includes a URL or a chart
)

// String returns g on one line, for a log: "reason [check]; fix: what to supply".
func (g Gap) String() string {
	return phrase.Printable(g.Reason + " [" + g.Check + "]; fix: " + g.Fix)
}

// isPartlyRead reports whether a gap hides ranges of the role beside some that were read,
// or in place of which there are only defaults and copies.
func (c Cluster) isPartlyRead(role Role) bool {
	gaps := filter(c.Gaps, func(g Gap) bool { return g.Check == GapUnresolvedValue && g.Role == role })
	isStated := slices.ContainsFunc(c.Networks, func(n Network) bool { return n.Role == role && !n.Default && !n.restates() })
	return slices.ContainsFunc(gaps, func(g Gap) bool { return g.Partial || !isStated })
}
