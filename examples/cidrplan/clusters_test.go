package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

func TestTheSuggestedFlagsSplitARepository(t *testing.T) {
	talos := func(pods string) string { return "cluster: {network: {podSubnets: [" + pods + "]}}" }
	overlay := "resources: [../base]\npatches: [{path: p.yaml}]\n"
	for want, files := range map[string]map[string]string{
		"east:overlap-pod-loadbalancer": {
			"talos/east/net.yaml": talos("10.60.0.0/16"), "talos/west/net.yaml": talos("10.62.0.0/16"),
			"apps/east/pool.yaml": poolAt("a", "10.60.4.0/28"), "apps/west/pool.yaml": poolAt("b", "10.60.5.0/28"),
		},
		"main:overlap-pod-loadbalancer": {
			"main/talconfig.yaml": "talosVersion: v1.11.0\nnodes: []", "main/pool.yaml": poolAt("a", "10.244.4.0/28"), "nas/k3s.yaml": cleanConfig,
		},
		"b:overlap-pod-loadbalancer": {
			"a.yaml": "cluster-cidr: 10.1.0.0/16", "b.yaml": "cluster-cidr: 10.2.0.0/16", "c.yaml": "cluster-cidr: 10.3.0.0/16",
			"shared.yaml": poolAt("a", "10.2.4.0/28"),
		},
		"prod:overlap-pod-loadbalancer": {
			"k3s.yaml": cleanConfig, "base/kustomization.yaml": "resources: [p.yaml]", "base/p.yaml": poolAt("a", "192.0.2.0/28"),
			"dev/kustomization.yaml": overlay, "dev/p.yaml": poolAt("a", "192.0.2.16/28"),
			"prod/kustomization.yaml": overlay, "prod/p.yaml": poolAt("a", "10.42.0.0/28"),
		},
	} {
		inFolder(t, files)
		out := cidrplan("check .", "").stdout
		flags := regexp.MustCompile(`add (--cluster .*)`).FindAllStringSubmatch(out, -1)
		require.Len(t, flags, 1, want)
		assert.Equal(t, want, codesOf(t, "check . "+flags[0][1], ""))
		if exclude := regexp.MustCompile(`--exclude [^;]+`).FindString(out); exclude != "" {
			assert.NotContains(t, cidrplan("check . "+exclude, "").stdout, "--cluster", want)
		}
	}
	assert.Equal(t, `'./it'\''s [[]a]'`, phrase.ShellWord(asGlob("it's [a]")))
}

func TestParallelFoldersSuggestASplit(t *testing.T) {
	inFolder(t, map[string]string{
		"east/k3s.yaml": cleanConfig, "east/pool.yaml": poolAt("east", "192.0.2.0/28"),
		"west/k3s.yaml": cleanConfig, "west/pool.yaml": poolAt("west", "192.0.2.0/28"),
	})
	const flags = "--cluster east=east --cluster west=west"
	assert.Contains(t, cidrplan("check .", "").stdout, flags)
	assert.Equal(t, exitOK, cidrplan("check . "+flags, "").code)
	assert.NotContains(t, cidrplan("check . --exclude k3s.yaml", "").stdout, "--cluster", "one file in common is no sign")
}

// generatedFleet draws a repository of clusters. Each one's pool lies in its neighbor's pod
// range, which is no fault, except that the pool in the file faulty lies in its own.
func generatedFleet(t *rapid.T) (files map[string]string, clusters int, faulty string) {
	k3s := func(_, pods string) string { return "cluster-cidr: " + pods + "\nservice-cidr: 172.20.0.0/16" }
	installers := map[string]func(name, pods string) string{
		"/k3s.yaml": k3s,
		".yaml":     k3s,
		"/group_vars/k8s_cluster/net.yml": func(_, pods string) string {
			return "kube_pods_subnet: " + pods + "\nkube_service_addresses: 172.20.0.0/16"
		},
		"/patches/net.yaml": func(_, pods string) string { return "cluster: {network: {podSubnets: [" + pods + "]}}" },
		"-kubeadm.yaml": func(name, pods string) string {
			return "kind: ClusterConfiguration\nclusterName: " + strings.ReplaceAll(name, "/", "-") + "\nnetworking: {podSubnet: " + pods + "}"
		},
	}
	names := rapid.SampledFrom([][]string{
		{"east", "west", "north", "lab", "home"},
		{"prod", "prod-2", "dev", "staging", "qa"},
		{"site01", "site02", "site10", "site11", "site12"},
		{"eu/dev", "eu/prod", "us/dev", "us/prod", "ap/prod"},
	}).Draw(t, "names")
	names = rapid.Permutation(names).Draw(t, "order")[:rapid.IntRange(3, 5).Draw(t, "count")]
	installer := rapid.SampledFrom(slices.Sorted(maps.Keys(installers))).Draw(t, "installer")
	home := rapid.SampledFrom([]string{"", "clusters/", "metal/hosts/"}).Draw(t, "home")
	pool := rapid.SampledFrom([]string{home + "%s/pool.yaml", "apps/%s/lb/pool.yaml", "pools/%s.yaml", "pools/%s-pool.yaml", "lb/overlays/%s/patch.yaml"}).Draw(t, "pool")
	samePoolName := rapid.Bool().Draw(t, "one pool name")
	sameRanges := rapid.Bool().Draw(t, "one pod range")
	faulty = fmt.Sprintf(pool, rapid.SampledFrom(names).Draw(t, "faulty"))

	files = map[string]string{"apps/web/secret.yaml": unrelated}
	for i, name := range names {
		pods, neighbor, poolName := i, (i+1)%len(names), "lan"
		if sameRanges {
			pods, neighbor = 0, 9
		}
		if fmt.Sprintf(pool, name) == faulty {
			neighbor = pods
		}
		if strings.HasPrefix(pool, "lb/") {
			files["lb/base/kustomization.yaml"] = "resources: [pool.yaml]"
			files["lb/base/pool.yaml"] = poolAt(poolName, "192.0.2.0/28")
			files["lb/overlays/"+name+"/kustomization.yaml"] = "resources: [" + strings.Repeat("../", strings.Count(name, "/")+2) + "base]\npatches: [{path: patch.yaml}]"
		} else if !samePoolName && !sameRanges {
			poolName = fmt.Sprint("lan-", i)
		}
		files[home+name+installer] = installers[installer](name, fmt.Sprintf("10.%d.0.0/16", pods))
		files[fmt.Sprintf(pool, name)] = poolAt(poolName, fmt.Sprintf("10.%d.%d.0/28", neighbor, i))
	}
	return files, len(names), faulty
}

func TestThePrintedFlagsFindAMistakeInAnyCluster(t *testing.T) {
	t.Chdir(t.TempDir())
	printed := regexp.MustCompile(`add (--cluster .*)`)
	rapid.Check(t, func(t *rapid.T) {
		files, clusters, faulty := generatedFleet(t)
		root := rapid.SampledFrom([]string{"repository", "prod"}).Draw(t, "root") // Its own name is no cluster's.
		require.NoError(t, os.RemoveAll(root))
		for name, text := range files {
			require.NoError(t, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
		}

		out := cidrplan("check "+root, "").stdout
		require.Contains(t, out, fmt.Sprintf("describe %d clusters", clusters))
		require.Equal(t, 1, strings.Count(out, "[several-clusters]"), out)
		require.Equal(t, 2, strings.Count(out, "fix: "), out)
		require.Contains(t, out, "[overlap-pod-loadbalancer]")

		flags := printed.FindStringSubmatch(out)[1]
		findings := decode[plan.Report](t, cidrplan("check --json "+root+" "+flags, "")).Findings
		require.Len(t, findings, 1, flags)
		require.Equal(t, "overlap-pod-loadbalancer", findings[0].Code)
		require.Equal(t, root+"/"+faulty, findings[0].Sources[0].File)
	})
}

func TestTheLibraryGivesTheVerdictOfStrict(t *testing.T) {
	const overlay = "resources: [../base]\npatches: [{path: p.yaml}]\n"
	for name, tc := range map[string]struct {
		files  map[string]string
		passes bool
	}{
		"clean":            {map[string]string{"a.yaml": cleanConfig, "b.yaml": unrelated, "nginx.conf": brokenYAML}, true},
		"a fault":          {map[string]string{"a.yaml": faultyConfig}, false},
		"no range":         {map[string]string{"a.yaml": poolAt("a", "192.0.2.0/28")}, false},
		"nothing known":    {map[string]string{"a.yaml": unrelated}, false},
		"a broken file":    {map[string]string{"a.yaml": cleanConfig, "b.yaml": brokenConfig}, false},
		"a placeholder":    {map[string]string{"a.yaml": cleanConfig, "b.yaml": poolAt("a", `"${LAN}"`)}, false},
		"a missing base":   {map[string]string{"a.yaml": cleanConfig, "kustomization.yaml": "resources: [pool.yaml]"}, false},
		"two servers":      {map[string]string{"s1/k3s.yaml": cleanConfig, "s2/k3s.yaml": cleanConfig}, true},
		"a hidden default": {map[string]string{"a/k3s.yaml": "cluster-cidr: 10.1.0.0/16", "b/k3s.yaml": "cluster-init: true", "b/p.yaml": poolAt("a", "10.42.0.0/28")}, false},
		"the second overlay": {map[string]string{
			"k3s.yaml": cleanConfig, "base/kustomization.yaml": "resources: [p.yaml]", "base/p.yaml": poolAt("a", "192.0.2.0/28"),
			"a/kustomization.yaml": overlay, "a/p.yaml": poolAt("a", "192.0.2.16/28"), "b/kustomization.yaml": overlay, "b/p.yaml": poolAt("a", "10.43.0.0/28"),
		}, false},
	} {
		inFolder(t, tc.files)
		cluster, _ := manifest.ReadFS(os.DirFS(".")) // The verdict holds even for a caller that drops the error.
		assert.Equal(t, tc.passes, plan.Verify(cluster) == nil, name)
		assert.Equal(t, tc.passes, cidrplan("check --strict .", "").code == exitOK, name)
	}
}

func TestAFindingOfSeveralClustersIsPrintedOnce(t *testing.T) {
	inFolder(t, map[string]string{
		"a.yaml": cleanConfig, "b.yaml": cleanConfig, "c.yaml": "cluster-cidr: 10.1.0.0/16", "pool.yaml": poolAt("p", "192.0.2.0/28, 10.42.0.0/28"),
	})
	r := cidrplan("check pool.yaml --reserve 192.0.2.1 --cluster a=a.yaml --cluster b=b.yaml --cluster c=c.yaml", "")
	assert.Equal(t, exitProblems, r.code)
	assert.Equal(t, 1, strings.Count(r.stdout, "(in every cluster) [overlap-loadbalancer-reserved]"), r.stdout)
	assert.Equal(t, 3, strings.Count(r.stdout, "fix: "), "the other overlap names each cluster's own file")
}
