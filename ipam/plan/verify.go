package plan

import (
	"fmt"
	"strings"
)

// Verify returns nil if c passes, as with "cidrplan check --strict": [Check] finds no
// error or warning, and [Unchecked] no gap that could hide one. It is the one call
// that a preflight needs. The error is that of [Report.Err].
func Verify(c Cluster) error { return Report{Check(c), Unchecked(c)}.Err() }

// A Report holds findings and gaps that are judged together. Build one in place of
// calling [Verify] to add those of [CheckUpgrade] or [CheckMesh], or to waive some.
type Report struct {
	Findings []Finding
	Gaps     []Gap
}

// Err returns nil if r has only findings of [SeverityInfo] and gaps that are Minor.
// Otherwise the error wraps [ErrFailed], and has each of the others on a line.
func (r Report) Err() error {
	var lines []string
	for _, f := range r.Findings {
		if f.Severity != SeverityInfo {
			lines = append(lines, f.String())
		}
	}
	for _, g := range r.Gaps {
		if !g.Minor {
			lines = append(lines, "not checked: "+g.String())
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%w:\n%s", ErrFailed, strings.Join(lines, "\n"))
}
