package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
)

func TestVerify(t *testing.T) {
	sound := nets(pods("10.32.0.0/16"), services("10.96.0.0/12"))
	finding := func(s plan.Severity) []plan.Finding { return []plan.Finding{{Code: "x", Severity: s}} }
	for name, c := range map[string]plan.Cluster{
		"with no version": {Networks: sound},
		"a note":          {Networks: sound, Findings: finding(plan.SeverityInfo)},
		"a minor gap":     {Networks: sound, Gaps: []plan.Gap{{Check: plan.GapUnresolvedValue, Minor: true}}},
	} {
		require.NoError(t, plan.Verify(c), name)
	}
	for says, c := range map[string]plan.Cluster{
		"[pod-range]":           {},
		"[overlap-pod-service]": cluster(pods("10.96.0.0/16"), services("10.96.0.0/12")),
		"warning":               {Networks: sound, Findings: finding(plan.SeverityWarning)},
		"[kustomize]":           {Networks: sound, Gaps: []plan.Gap{{Check: "kustomize"}}},
		// Earlier releases stored a placeholder as a finding.
		"not checked: a value": {Networks: sound, Findings: []plan.Finding{{Code: plan.GapUnresolvedValue, Severity: plan.SeverityWarning, Message: "a value"}}},
	} {
		err := plan.Verify(c)
		require.ErrorIs(t, err, plan.ErrFailed, says)
		assert.ErrorContains(t, err, says)
	}
}
