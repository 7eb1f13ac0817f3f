package plan_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
)

// matches returns the first group of each match in the files, tests aside.
func matches(t *testing.T, pattern string, globs ...string) []string {
	var found []string
	for _, glob := range globs {
		paths, err := filepath.Glob(glob)
		require.NoError(t, err)
		before := len(found)
		for _, path := range slices.DeleteFunc(paths, func(p string) bool { return strings.HasSuffix(p, "_test.go") }) {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
				found = append(found, m[1])
			}
		}
		require.Greater(t, len(found), before, glob)
	}
	return found
}

const codeConstant = `\b[cC]ode[A-Z]\w*\s+= "([^"]+)"`

// overlapCodes returns the codes that two networks of any kind can raise.
func overlapCodes() []string {
	var kinds []plan.Network
	for _, role := range allRoles {
		for _, by := range []plan.Component{"", plan.Docker, plan.KubeVIP, plan.Calico} {
			kinds = append(kinds, network(role, "10.0.0.0/16", []option{by}), network(role, "10.0.0.1", []option{by}))
		}
	}
	codes := make(map[string]bool)
	for _, a := range kinds {
		for _, b := range kinds {
			for _, f := range plan.Check(cluster(a, b)) {
				if strings.HasPrefix(f.Code, "overlap-") {
					codes[f.Code] = true
				}
			}
		}
	}
	return slices.Collect(maps.Keys(codes))
}

func TestDocsListEveryCode(t *testing.T) {
	codes := append(matches(t, codeConstant, "*.go", "../../proxymode/*.go"), overlapCodes()...)
	slices.Sort(codes)
	documented := matches(t, "(?m)^\\| `([a-z0-9-]+)` \\| [^|]+ \\| [^|]+ \\| [^|]+ \\|\r?$", "../../docs/checks.md")
	assert.ElementsMatch(t, slices.Compact(codes), documented, "each code has one row: code, severity, cause, remedy")
	slices.Sort(documented)
	assert.Equal(t, documented, plan.Codes())
}

func TestEveryCodeHasACase(t *testing.T) {
	raised := []string{"default-changed", "mesh-overlap", "migration-risk", "migration-unsupported", "migration-untested", "several-clusters"} // Check does not raise these
	for _, tc := range slices.Concat(valueCases(), overlapCases(), familyCases(), sizeCases(), nodeCases(), cniCases(), resolutionCases(), externalIPCases(), proxyCases(), bootstrapCases()) {
		for _, f := range plan.Check(tc.cluster) {
			raised = append(raised, f.Code)
		}
	}
	assert.Subset(t, raised, append(matches(t, codeConstant, "*.go", "../../proxymode/*.go"), overlapCodes()...))
}
