package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMeasureInterleavesAndKeepsTheBestMedian(t *testing.T) {
	var order string
	scripted := func(name, variant string, costs ...float64) contender {
		return contender{name, variant, func() float64 {
			order += name[:1] + variant
			cost := costs[0]
			costs = costs[1:]
			return cost
		}}
	}
	got := measure(row{"Work, ns", "small", func() []contender {
		return []contender{scripted(ours, "", 900, 2, 4), scripted("peer", "A", 1, 7000, 8000), scripted("peer", "B", 5000, 4000, 6000)}
	}}, 3)
	assert.Equal(t, "cpApBcpApBcpApB", order)
	assert.Equal(t, `
### Work, ns

|  | cidrplan | peer | ratio |
|---|--:|--:|--:|
| small | 4.00 | 5,000 (B) | 1,250× |
| alone | 12.5 |  |  |
`, tables([]result{got, {"Work, ns", "alone", []score{{ours, "", 12.5}}}}))
}

func TestRunPrintsTheRowsAskedFor(t *testing.T) {
	profile := filepath.Join(t.TempDir(), "cpu.pprof")
	opts, err := parseArgs([]string{"-rounds", "1", "overlap", "-run", "dense IPv4, 1,000$", "-cpuprofile", profile}, io.Discard)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, run(opts, &out, io.Discard))
	assert.Contains(t, out.String(), "### Index.Search")
	assert.NotContains(t, out.String(), "random")
	info, err := os.Stat(profile)
	require.NoError(t, err)
	assert.Positive(t, info.Size())
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"nonesuch":              `unknown suite "nonesuch"`,
		"-rounds 0":             "at least 1",
		"-run (":                "missing closing )",
		"-run nonesuch overlap": "no row matches",
	} {
		opts, err := parseArgs(strings.Fields(args), io.Discard)
		if err == nil {
			err = run(opts, io.Discard, io.Discard)
		}
		assert.ErrorContains(t, err, want, args)
	}
}
