package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
)

func TestFindingString(t *testing.T) {
	f := plan.Finding{Code: "node-mask", Severity: plan.SeverityError, Message: "too small"}
	assert.Equal(t, "error: too small [node-mask]", f.String())
	f.Fix, f.Sources = "widen it", []plan.Source{{File: "a.yaml", Line: 3}, {File: "b.yaml"}}
	assert.Equal(t, "a.yaml:3: error: too small [node-mask]; fix: widen it", f.String())
	f.Message = "\x1b[2J"
	assert.Equal(t, `"a.yaml:3: error: \x1b[2J [node-mask]; fix: widen it"`, f.String())
}
