package manifest_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// fixtures returns the text of each set of files in testdata, by its path.
func fixtures(tb testing.TB, folder string) map[string]string {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.txt"))
	require.NoError(tb, err)
	require.NotEmpty(tb, paths)
	texts := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(tb, err)
		texts[path] = strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	return texts
}

// checkGolden compares what was read, and where Check puts its errors.
func checkGolden(t *testing.T, path string, c plan.Cluster) {
	t.Helper()
	var got strings.Builder
	for _, n := range c.Networks {
		fmt.Fprintf(&got, "%s from %s at %s %s\n", brief(n), n.Component, n.Source, n.Source.Field)
	}
	fmt.Fprintln(&got, settings(t, c))
	for _, f := range errorsOf(c) {
		fmt.Fprintf(&got, "error %s at %v\n", f.Code, f.Sources)
	}
	golden := strings.TrimSuffix(path, ".txt") + ".golden"
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(got.String()), 0o644))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, strings.ReplaceAll(string(want), "\r\n", "\n"), got.String())
}

func TestStockClustersHaveNoError(t *testing.T) {
	for path, text := range fixtures(t, "stock") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			c := read(t, text)
			assert.Empty(t, errorsOf(c))
			assert.Empty(t, c.Findings)
			assert.Len(t, c.Files, len(split(text)), "every file is understood")
			checkGolden(t, path, c)
		})
	}
}

// Each fixture's first line lists the errors that it is to give.
func TestKnownFailuresAreFound(t *testing.T) {
	for path, text := range fixtures(t, "failures") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			first, _, _ := strings.Cut(text, "\n")
			c := read(t, text)
			found := slices.Compact(strings.Fields(codes(errorsOf(c))))
			assert.ElementsMatch(t, strings.Fields(first)[1:], found)
			checkGolden(t, path, c)
		})
	}
}
