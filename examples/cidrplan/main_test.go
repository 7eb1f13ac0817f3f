package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam/plan/manifest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

type result struct {
	code           exitCode
	stdout, stderr string
}

// cidrplan runs a command line, which is split at spaces.
func cidrplan(line, stdin string) result { return runArgs(strings.Fields(line), stdin, false) }

func runArgs(args []string, stdin string, color bool) result {
	var stdout, stderr bytes.Buffer
	code := run(args, strings.NewReader(stdin), &stdout, &stderr, color)
	return result{code, stdout.String(), stderr.String()}
}

func decode[T any](t require.TestingT, r result) T {
	var v T
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &v), r.stderr)
	return v
}

// inFolder moves the test to a new folder that holds these files.
func inFolder(t testing.TB, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

const (
	cleanConfig  = "cluster-cidr: 10.42.0.0/16\nservice-cidr: 10.43.0.0/16\n"
	faultyConfig = "cluster-cidr: 10.42.0.0/16\nservice-cidr: 10.42.0.0/16\n"
	noNodes      = `{"apiVersion":"v1","kind":"List","items":[]}`
	unrelated    = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	brokenYAML   = "a: [\n"
	brokenConfig = "cluster-cidr: [\n"
)

func TestBadUsageAndInput(t *testing.T) {
	inFolder(t, map[string]string{
		"ok.yaml": cleanConfig, "nodes.json": noNodes, "other.yaml": unrelated, "broken.yaml": brokenYAML, "docs/notes.txt": "",
		"nameless.yaml": nodeList("=10.0.0.0/24"), "huge.json": "",
	})
	require.NoError(t, os.Truncate("huge.json", manifest.MaxFileSize+1)) // sparse
	for line, says := range map[string]string{
		"check huge.json":                          "huge.json: larger than the limit",
		"allocate --pool 10.0.0.0/8 nameless.yaml": "no name to record its blocks under (nameless.yaml:4)",
		"":                                       "Commands",
		"chekc ok.yaml":                          `unknown command "chekc"`,
		"help chekc":                             `unknown command "chekc"`,
		"check":                                  "no input",
		"check --frob ok.yaml":                   `not defined: -frob (see "cidrplan check -h")`,
		"check ok.yaml --ignore":                 "needs an argument: -ignore",
		"check --kubernetes-version new ok.yaml": `"new" for flag -kubernetes-version`,
		"check ok.yaml missing.yaml":             "missing.yaml",
		"check docs":                             "docs: this folder has no file that ends in .yaml",
		"check other.yaml":                       "other.yaml",
		"check -":                                "<stdin> is empty",
		"check ok.yaml -":                        "<stdin> is empty",
		"show broken.yaml":                       "broken.yaml:",
		"show other.yaml --json":                 "other.yaml",

		"check --mesh --cluster a=ok.yaml":     "two or more clusters",
		"check --cluster ok.yaml":              "as in east=",
		"check --format github --json ok.yaml": "not both",
		"check --exclude [ ok.yaml":            "give a name or a pattern",
		"check --exclude *.yaml ok.yaml":       "matches every file",
		"check --set NAME ok.yaml":             "as in POD_CIDR=",
		"fix nodes.json":                       "no config of a running kube-proxy in nodes.json",
		"fix ok.yaml broken.yaml":              "broken.yaml:",

		"allocate nodes.json":                                  "--pool 10.244.0.0/16",
		"allocate --pool 10.33.0.0/14 nodes.json":              "10.32.0.0/14",
		"allocate --pool= nodes.json":                          "give a range",
		"allocate --pool 10.0.0.0/25 nodes.json":               "pool-1",
		"allocate --pool 10.0.0.0/8 --ipv4-bits 33 nodes.json": "from 1 to 32",
		"allocate --pool 10.0.0.0/8 --reserve x nodes.json":    "for flag -reserve",
		"allocate --pool 10.0.0.0/8 ok.yaml":                   "no Node in ok.yaml",
		"allocate --pool 10.0.0.0/8 nodes.json broken.yaml":    "broken.yaml:",
		"migrate ok.yaml":                                      "needs a target",
		"migrate --to 10.0.0.0/16 --to 10.1.0.0/16 ok.yaml":    "for flag -to",
		"migrate --to 10.50.0.0/16 --ipv6-bits 64 ok.yaml":     "no IPv6 range",
		"migrate --to 10.50.0.0/16 --json ok.yaml broken.yaml": "broken.yaml:",
		"design":                               "--nodes 100",
		"design --nodes 0":                     "1 or more",
		"design --nodes 9999999":               "9999999",
		"design --nodes 3 ok.yaml":             "use --avoid-from",
		"design --nodes 3 --family ipv5":       "ipv5",
		"design --nodes 3 --format kops":       "kubeadm, k3s, talos",
		"design --nodes 3 --format k3s --json": "not both",
	} {
		r := cidrplan(line, "")
		assert.Equal(t, exitBadInput, r.code, line)
		assert.Empty(t, r.stdout, line)
		assert.Contains(t, r.stderr, says, line)
	}
}

func TestHelp(t *testing.T) {
	overview := cidrplan("--help", "")
	require.Equal(t, exitOK, overview.code)
	manual, err := os.ReadFile("../../docs/command.md")
	require.NoError(t, err)
	for _, cmd := range commands {
		assert.Contains(t, overview.stdout, cmd.summary)
		r := cidrplan(cmd.name+" -h", "")
		assert.Equal(t, result{exitOK, r.stdout, ""}, cidrplan("help "+cmd.name, ""))
		_, examples, _ := strings.Cut(r.stdout, "Examples\n")
		assert.Contains(t, examples, "cidrplan "+cmd.name+" ")
		for line := range strings.Lines(r.stdout) {
			if name, ok := strings.CutPrefix(line, indent+"--"); ok {
				assert.Contains(t, string(manual), "`--"+strings.Fields(name)[0], "the manual has every flag")
			}
		}
	}
}

func TestVersion(t *testing.T) {
	r := cidrplan("version", "")
	assert.Regexp(t, `^cidrplan \S+, built with go\S+`, r.stdout)
	assert.Equal(t, result{exitOK, r.stdout, ""}, cidrplan("--version", ""))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestLostOutputFails(t *testing.T) {
	var stderr bytes.Buffer
	assert.Equal(t, exitBadInput, run([]string{"design", "--nodes=3"}, nil, fullDisk{}, &stderr, false))
	assert.Equal(t, "cidrplan: disk full\n", stderr.String())
}

func TestJSONListsAreNeverNull(t *testing.T) {
	for line, lists := range map[string]string{
		"allocate --pool 10.0.0.0/16 -": "keptOut allocations granted unallocated conflicts usage findings files skipped readErrors",
		"check -":                       "findings unchecked files skipped readErrors",
		"show -":                        "networks nodes capacity files skipped readErrors",
		"design --nodes 3":              "networks nodes capacity",
		"migrate --to 10.0.0.0/16 -":    "findings stay recreate waiting steps files skipped readErrors",
	} {
		r := cidrplan(line+" --json", noNodes)
		assert.Equal(t, exitOK, r.code, line)
		assert.NotContains(t, r.stdout, "null", line)
		object := decode[map[string]json.RawMessage](t, r)
		for _, key := range strings.Fields(lists) {
			assert.True(t, bytes.HasPrefix(object[key], []byte("[")), "%s: %s", line, key)
		}
	}
}
