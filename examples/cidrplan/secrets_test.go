package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const marker = "hunter2"

// configs returns the lines of sample files in every format.
func configs(t *testing.T) [][]string {
	var all [][]string
	for _, pattern := range []string{"testdata/*/*.yaml", "testdata/*.yaml", "../../ipam/plan/manifest/testdata/*/*.txt"} {
		names, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, names)
		for _, name := range names {
			data, err := os.ReadFile(name)
			require.NoError(t, err)
			all = append(all, strings.Split(regexp.MustCompile(`(?m)^-- .* --$`).ReplaceAllString(string(data), "---"), "\n"))
		}
	}
	return all
}

// withMarker returns line with a marker beside it, in each way that a secret gets there.
func withMarker(line string) []string {
	indent := strings.Repeat(" ", len(line)-len(strings.TrimLeft(line, " -")))
	forms := []string{line + " # " + marker, line + "\n" + indent + "token: " + marker, line + "\n" + indent + "token: '" + marker, line + "\n" + indent + "token: *" + marker}
	for _, next := range []string{marker, "- password=" + marker, "password: " + marker, "--password " + marker, "- https://me:" + marker + "@example.test"} {
		forms = append(forms, line+"\n"+indent+"    "+next)
	}
	if key, value, ok := strings.Cut(line, ": "); ok {
		value = strings.Trim(value, `"'`)
		for _, form := range []string{
			`"` + value + "\n" + indent + "token: " + marker + `"`,
			"https://me:" + marker + "@${HOST}:6443", "https://me:a/" + marker + "@192.0.2.300", "me:" + marker + "@192.0.2.1:6443",
			"https://192.0.2.300/" + marker, "192.0.2.1?token=" + marker, "${VALUE:-" + marker + "}", `"{{ lookup('` + marker + `') }}"`,
			"https://me:" + marker + " a@${HOST}", "${HOST}:6443/" + marker, "${HOST}#" + marker, "10.0.0.0/8," + marker,
			"{token: " + marker + "}", "password=" + marker,
		} {
			forms = append(forms, key+": "+form)
		}
	}
	return forms
}

func TestOutputQuotesOnlyTheValueAtFault(t *testing.T) {
	all := configs(t)
	rapid.Check(t, func(t *rapid.T) {
		lines := slices.Clone(rapid.SampledFrom(all).Draw(t, "config"))
		i := int(rapid.Uint32().Draw(t, "seed")*2654435761>>8) % len(lines) // Evenly, where rapid favors the first.
		lines[i] = rapid.SampledFrom(withMarker(lines[i])).Draw(t, "line")
		for _, command := range []string{"check", "check --json", "check --format github", "show --json", "fix", "allocate --pool 10.0.0.0/8 --json", "migrate --to 10.50.0.0/16"} {
			r := cidrplan(command+" -", strings.Join(lines, "\n"))
			require.NotContains(t, r.stdout+r.stderr, marker, command)
		}
	})
}
