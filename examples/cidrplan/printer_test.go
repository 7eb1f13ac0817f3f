package main

import (
	"math/big"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam/plan"
)

func TestControlCharactersAreEscaped(t *testing.T) {
	const name = "a\x1b[2J\bforged\u009b\u202e\U000e0001"
	nodes := nodeList(name+"=10.0.0.0/24", name+"2=10.0.0.0/24", name+"3="+name, name+"4")
	for _, line := range []string{"allocate --pool 10.0.0.0/24 -", "check -", "show -", "migrate --to 10.9.0.0/16 -"} {
		for _, r := range []result{
			cidrplan(line, nodes),
			cidrplan(line+" --json", nodes),
			runArgs(append(strings.Fields(line), name+"\r\n"), nodes, false),
			runArgs(append(strings.Fields(line), "--"+name+"\r\n"), nodes, false),
		} {
			output := r.stdout + r.stderr
			assert.Regexp(t, `\\(b|u0008)forged`, output, line)
			assert.False(t, strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }), "%s: %q", line, output)
		}
	}
	assert.Equal(t, name, decode[plan.Cluster](t, cidrplan("show --json -", nodes)).Nodes[0].Name)
	assert.Equal(t, `nœud "1" \xff`, escape("nœud \"1\" \xff"))
}

func TestWhenToColor(t *testing.T) {
	for _, c := range []struct {
		terminal      bool
		noColor, term string
		want          bool
	}{
		{true, "", "xterm", true},
		{false, "", "xterm", false},
		{true, "1", "xterm", false},
		{true, "0", "xterm", false},
		{true, "", "dumb", false},
	} {
		env := map[string]string{"NO_COLOR": c.noColor, "TERM": c.term}
		assert.Equal(t, c.want, wantsColor(c.terminal, func(name string) string { return env[name] }), "%+v", c)
	}

	reader, pipe, err := os.Pipe()
	require.NoError(t, err)
	assert.False(t, isTerminal(pipe))
	require.NoError(t, reader.Close())
	require.NoError(t, pipe.Close())
}

func TestColorChangesNothingElse(t *testing.T) {
	codes := regexp.MustCompile(`\x1b\[[0-9;]+m`)
	for _, line := range []string{"check testdata/kube-vip", "show testdata/kube-vip", "allocate --pool 10.32.0.0/23 testdata/troubled-nodes.yaml"} {
		colored := runArgs(strings.Fields(line), "", true).stdout
		assert.Regexp(t, codes, colored)
		assert.Equal(t, cidrplan(line, "").stdout, codes.ReplaceAllString(colored, ""))
		assert.NotRegexp(t, codes, runArgs(strings.Fields(line+" --json"), "", true).stdout)
	}
	assert.Equal(t, "cluster-cidr:", runArgs([]string{"design", "--nodes=3", "--format=k3s"}, "", true).stdout[:13])
}

func TestNumber(t *testing.T) {
	for decimal, want := range map[string]string{
		"0": "0", "999": "999", "1000": "1,000", "4294967296": "4,294,967,296",
		"18446744073709551616": "2^64", "18446744073709551614": "~2^64", "18446744073709551617": "~2^64",
	} {
		n, _ := new(big.Int).SetString(decimal, 10)
		assert.Equal(t, want, number(n))
	}
}

func TestGauge(t *testing.T) {
	for used, want := range map[int64]string{
		0: "[..........]   0%", 1: "[#.........]  <1%", 500: "[#####.....]  50%", 999: "[#########.]  99%", 1000: "[##########] 100%",
	} {
		assert.Equal(t, want, gauge(big.NewInt(used), big.NewInt(1000)).text)
	}
	assert.Equal(t, "[##########] 100%", gauge(new(big.Int), new(big.Int)).text, "a pool with no blocks has no room")
}

func TestBarsMeetExactlyWhereRangesDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		family := iptest.Family().Draw(t, "family")
		rows := rapid.SliceOfN(rapid.Map(iptest.Range(family), func(r cidr.Range) mapRow { return mapRow{Range: r} }), 1, 30).Draw(t, "rows")
		rows = ofFamily(rows[0].Family(), rows)
		axis := axisOf(rows)
		for _, a := range rows {
			for _, b := range rows {
				barA, barB := []byte(axis.bar(a.Range).text), axis.bar(b.Range).text
				first, last := strings.Index(barB, "="), strings.LastIndex(barB, "=")
				require.Len(t, barA, len(barB))
				if slices.Contains(barA[first:last+1], '=') != a.Overlaps(b.Range) {
					t.Fatalf("%v and %v are drawn as\n%s\n%s", a.Range, b.Range, barA, barB)
				}
			}
		}
	})
}

func TestShowListsTheCNIsBlocks(t *testing.T) {
	const node = "apiVersion: cilium.io/v2\nkind: CiliumNode\nmetadata: {name: a}\nspec: {ipam: {podCIDRs: [10.0.7.0/24]}}\n"
	assert.Regexp(t, `CNI BLOCKS\n +a +unknown +10.0.7.0/24\n`, cidrplan("show -", node).stdout)
}
