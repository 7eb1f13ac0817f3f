package manifest_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

func mapFS(text string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, f := range split(text) {
		files[f.Name] = &fstest.MapFile{Data: f.Data}
	}
	return files
}

// load reads one cluster, by default from all of the files.
func load(t *testing.T, text string, o manifest.Options) *manifest.Input {
	t.Helper()
	if o.Paths == nil {
		o.Paths = []string{"."}
	}
	inputs, err := manifest.Load(mapFS(text), o)
	require.NoError(t, err)
	require.Len(t, inputs, 1)
	return inputs[0]
}

// k3sFile returns a k3s config with that pod range, as a file for [split].
func k3sFile(name, pods string) string {
	return "-- " + name + " --\ncluster-cidr: " + pods + "\nservice-cidr: 10.40.0.0/16\n"
}

func TestExclude(t *testing.T) {
	all, text := []string{"a.yaml", "apps/old/b.yaml", "apps/x/old-c.yaml", "old/d.yaml"}, ""
	for _, name := range all {
		text += k3sFile("repo/"+name, "10.32.0.0/16")
	}
	for glob, left := range map[string]string{
		"old":              "a.yaml apps/x/old-c.yaml",
		"old/":             "a.yaml apps/x/old-c.yaml",
		"./old":            "a.yaml apps/old/b.yaml apps/x/old-c.yaml",
		"/old":             "a.yaml apps/old/b.yaml apps/x/old-c.yaml",
		"old*":             "a.yaml",
		"apps/*/b.yaml":    "a.yaml apps/x/old-c.yaml old/d.yaml",
		"apps/**":          "a.yaml old/d.yaml",
		"**/x/*.yaml":      "a.yaml apps/old/b.yaml old/d.yaml",
		"repo/apps":        "a.yaml old/d.yaml",
		"[!a]*.yaml":       "a.yaml",
		"apps/[!x]*":       "a.yaml apps/x/old-c.yaml old/d.yaml",
		"[]a-].yaml":       "apps/old/b.yaml apps/x/old-c.yaml old/d.yaml",
		"[[:alpha:]].yaml": "apps/x/old-c.yaml",
		"old*/":            "a.yaml apps/x/old-c.yaml",
		"a.yaml/":          strings.Join(all, " "),
		"a.yaml/**":        strings.Join(all, " "),
		"ol":               strings.Join(all, " "),
		"?.yaml":           "apps/x/old-c.yaml",
	} {
		in := load(t, text, manifest.Options{Paths: []string{"repo"}, Exclude: []string{glob}})
		assert.Equal(t, left, strings.ReplaceAll(strings.Join(in.Cluster.Files, " "), "repo/", ""), glob)
	}
	for glob, says := range map[string]string{"": "give a name", "[a": "give a name", "!a.yaml": "cannot take a file back in", "*": "no input is left"} {
		_, err := manifest.Load(mapFS(text), manifest.Options{Paths: []string{"repo"}, Exclude: []string{glob}})
		require.ErrorIs(t, err, fs.ErrInvalid, glob)
		assert.ErrorContains(t, err, says, glob)
	}
}

func TestLoadRefusesWhatItCannotRead(t *testing.T) {
	files := mapFS(k3sFile("a.yaml", "10.32.0.0/16") + "-- scripts/up.sh --\ntrue\n")
	_, err := manifest.Load(files, manifest.Options{})
	require.ErrorContains(t, err, "no input")
	require.ErrorIs(t, err, fs.ErrInvalid)
	_, err = manifest.ReadFS(files, "b.yaml")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = manifest.ReadFS(files, "a.yaml", "scripts")
	require.ErrorIs(t, err, manifest.ErrUnrecognized)
	assert.ErrorContains(t, err, "scripts: this folder has no file that ends in")
}

func TestALinkThatIsNotFollowedIsAGap(t *testing.T) {
	for name, target := range map[string]string{"repo/gone.yaml": "nowhere", "base/loop": "../repo"} {
		files := mapFS(k3sFile("base/a.yaml", "10.32.0.0/16"))
		files["repo/base"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../base")}
		c, err := manifest.ReadFS(files, "repo")
		require.NoError(t, err)
		require.NoError(t, plan.Verify(c))

		files[name] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
		c, err = manifest.ReadFS(files, "repo")
		require.NoError(t, err)
		assert.Equal(t, []string{"repo/base/a.yaml"}, c.Files, name)
		assert.ErrorContains(t, plan.Verify(c), plan.GapUnreadable, name)
	}
}

func TestADefaultDoesNotPassIfAScriptSetsAnotherRange(t *testing.T) {
	const config = "-- config.yaml --\ncluster-init: true\n-- up.sh --\nk3s server --service-cidr="
	require.NoError(t, plan.Verify(load(t, config+"10.43.0.0/16", manifest.Options{}).Cluster))

	c := load(t, config+"10.40.0.0/16", manifest.Options{}).Cluster
	assert.Equal(t, "1:service", unread(c))
	require.ErrorContains(t, plan.Verify(c), "up.sh:1")
	assert.NoError(t, plan.Verify(c.WithRanges(plan.RoleService, []cidr.Range{cidr.MustParseRange("10.40.0.0/16")}, plan.Source{})))
}

func TestInUseHasTheRangesOfEveryCluster(t *testing.T) {
	const node = "-- nodes.yaml --\n{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {podCIDR: 10.50.0.0/24}}\n"
	kubeadm := func(pods string) string {
		return "---\n" + kubeadmHead + "networking: {serviceSubnet: 10.40.0.0/16, podSubnet: " + pods + "}\n"
	}
	want, err := cidr.ParseRanges("10.32.0.0/16,10.34.0.0/16,10.40.0.0/16,10.50.0.0/24")
	require.NoError(t, err)
	for _, text := range []string{
		k3sFile("a.yaml", "10.32.0.0/16") + k3sFile("b.yaml", "10.34.0.0/16"),
		"-- a.yaml --\n" + kubeadm("10.32.0.0/16") + kubeadm("10.34.0.0/16"),
	} {
		got, err := load(t, text+node, manifest.Options{}).InUse()
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}

	_, err = load(t, node+"-- other.yaml --\na: b\n", manifest.Options{Paths: []string{"nodes.yaml", "other.yaml"}}).InUse()
	assert.ErrorIs(t, err, manifest.ErrUnrecognized)
}

func TestInUseSaysWhenItMayLackAnAddress(t *testing.T) {
	want, err := cidr.ParseRanges("10.32.0.0/16,10.40.0.0/16")
	require.NoError(t, err)
	for _, hiding := range []string{
		poolOf("${LB}"), poolOf("192.0.2.0/33"), "node-ip: ${IP}", "cluster-dsn: 10.50.0.10",
		"-- b.yaml.j2 --\n{% if a %}\n" + poolHead + "spec: {addresses: []}", "-- kustomization.yaml --\nresources: [pool.yaml]",
	} {
		got, err := load(t, k3sFile("a.yaml", "10.32.0.0/16")+hiding, manifest.Options{}).InUse()
		require.ErrorIs(t, err, manifest.ErrIncomplete, hiding)
		assert.Equal(t, want, got, hiding)
	}
}

func TestMissesValues(t *testing.T) {
	for pods, misses := range map[string]bool{"10.32.0.0/16": false, "${PODS}": true, "10.32.0.0/33": true, "10.32.0.0/16\ncluster-dsn: 10.40.0.10": true} {
		assert.Equal(t, misses, load(t, k3sFile("a.yaml", pods), manifest.Options{Complete: true}).MissesValues(), pods)
	}
}
