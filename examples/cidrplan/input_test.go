package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type checkJSON struct {
	Findings                   []struct{ Code string }
	Ignored                    int
	Files, Skipped, ReadErrors []string
}

func TestFoldersAreReadWhole(t *testing.T) {
	inFolder(t, map[string]string{
		"k3s.YAML": cleanConfig, "deep/er/nodes.json": noNodes, "secret.yml": unrelated,
		".git/broken.yaml": brokenYAML, ".broken.yaml": brokenYAML, "README.md": brokenYAML,
	})
	r := cidrplan("check . ./k3s.YAML deep/ --json", "")
	assert.Equal(t, exitOK, r.code)
	report := decode[checkJSON](t, r)
	assert.ElementsMatch(t, []string{"deep/er/nodes.json", "k3s.YAML"}, report.Files)
	assert.Equal(t, []string{"secret.yml"}, report.Skipped)
	assert.Contains(t, cidrplan("check .", "").stdout, "Nothing recognized in 1 file: secret.yml")

	if os.Symlink("deep", "link") == nil {
		assert.Equal(t, []string{"link/er/nodes.json"}, decode[checkJSON](t, cidrplan("check --json link", "")).Files)
	}
}

func TestStandardInputAndOddNames(t *testing.T) {
	inFolder(t, map[string]string{"--json": noNodes})
	r := cidrplan("check - - -- --json", faultyConfig)
	assert.Equal(t, exitProblems, r.code)
	assert.True(t, strings.HasPrefix(r.stdout, "<stdin>:"), r.stdout)
	assert.Contains(t, r.stdout, "Read 2 files")
}

func TestABrokenFileHidesNoOther(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": brokenConfig, "b.yaml": brokenConfig})
	r := cidrplan("check . - --json", faultyConfig)
	assert.Equal(t, exitBadInput, r.code)
	assert.Regexp(t, `^cidrplan: a.yaml:.*\ncidrplan: b.yaml:.*\n$`, r.stderr)
	report := decode[checkJSON](t, r)
	require.Len(t, report.Findings, 1)
	assert.Len(t, report.ReadErrors, 2)
	assert.Empty(t, report.Skipped)

	for _, line := range []string{"check . -", "show . -"} {
		r = cidrplan(line, cleanConfig)
		assert.Equal(t, exitBadInput, r.code)
		assert.Contains(t, r.stdout, "Read 1 file: <stdin>")
		assert.NotContains(t, r.stdout, "No problems")
	}
}
