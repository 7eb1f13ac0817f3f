package manifest_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

func k3sWith(pods string) string { return "cluster-cidr: " + pods + "\nservice-cidr: 172.20.0.0/16\n" }

func kubesprayWith(pods string) string {
	return "kube_pods_subnet: " + pods + "\nkube_service_addresses: 172.20.0.0/16\n"
}

func filesOf(texts map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range texts {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

// checkAll returns the errors and warnings as "cluster:code", and the last advice.
func checkAll(t require.TestingT, files fstest.MapFS, o manifest.Options) (codes []string, clusters map[string][]string) {
	if o.Paths == nil {
		o.Paths = []string{"."}
	}
	inputs, err := manifest.Load(files, o)
	require.NoError(t, err)
	for _, in := range inputs {
		require.NoError(t, in.Err())
		r := in.Check(manifest.CheckOptions{})
		for _, f := range r.Findings {
			if f.Severity != plan.SeverityInfo {
				codes = append(codes, strings.TrimPrefix(in.Name+":"+f.Code, ":"))
			}
		}
		if r.Clusters != nil {
			clusters = r.Clusters
		}
	}
	return codes, clusters
}

func describeClusters(clusters map[string][]string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		parts = append(parts, name+"="+strings.Join(clusters[name], ","))
	}
	return strings.Join(parts, " ")
}

func TestLayoutsOfClusters(t *testing.T) {
	const several, a, b, c = plan.CodeSeveralClusters, "10.1.0.0/16", "10.2.0.0/16", "10.3.0.0/16"
	named := func(name string) string { return "kind: ClusterConfiguration\nclusterName: " + name + "\n" }
	lan, otherLAN := metalLB("p", "192.0.2.0/28"), metalLB("p", "192.0.2.16/28")
	for name, tc := range map[string]struct {
		files           map[string]string
		paths           []string
		codes, clusters string
	}{
		"inventories with stray samples": {files: map[string]string{
			"dev/group_vars/all.yml": kubesprayWith(b), "dev/sample/group_vars/all.yml": kubesprayWith(a), "live/group_vars/all.yml": kubesprayWith(a),
			"test/group_vars/all.yml": kubesprayWith(c), "test/sample/group_vars/all.yml": kubesprayWith(a),
		}, codes: several, clusters: "dev=dev dev-sample=dev/sample live=live test=test test-sample=test/sample"},
		"an inventory at the top": {files: map[string]string{"group_vars/all.yml": kubesprayWith(a), "old/group_vars/all.yml": kubesprayWith(b)},
			codes: several, clusters: "main=. old=old"},
		"one inventory": {files: map[string]string{"group_vars/all.yml": kubesprayWith(a), "group_vars/k8s_cluster.yml": kubesprayWith(b)}, codes: "contradiction"},
		"what a region shares": {files: map[string]string{
			"eu/k3s.yaml": k3sWith(a), "eu/dev/p.yaml": lan, "eu/prod/p.yaml": otherLAN, "us/k3s.yaml": k3sWith(b), "us/dev/p.yaml": lan, "us/prod/p.yaml": otherLAN,
		}, codes: several, clusters: "eu-dev=eu,eu/dev eu-prod=eu,eu/prod us-dev=us,us/dev us-prod=us,us/prod"},
		"the rest of a base stays shared": {files: map[string]string{"base/k3s.yaml": k3sWith(a), "base/p.yaml": lan, "east/p.yaml": otherLAN, "west/p.yaml": metalLB("p", "192.0.2.32/28")},
			codes: several, clusters: "base=base/p.yaml east=east west=west"},
		"a sibling that contradicts none": {files: map[string]string{
			"clusters/east/p.yaml": lan, "clusters/west/p.yaml": otherLAN, "clusters/north/lb.yaml": metalLB("q", "192.0.2.0/27"), "clusters/common/k3s.yaml": k3sWith(a),
		}, codes: several, clusters: "east=clusters/east north=clusters/north west=clusters/west"},
		"two installers": {files: map[string]string{"main/talconfig.yaml": "talosVersion: v1.11.0\nnodes: []", "nas/k3s.yaml": k3sWith(a)}, codes: several, clusters: "main=main nas=nas"},
		"a default that another's range hides": {files: map[string]string{"east/k3s.yaml": k3sWith(a), "west/k3s.yaml": "cluster-init: true", "west/p.yaml": metalLB("p", "10.42.0.0/28")},
			codes: "overlap-pod-loadbalancer " + several, clusters: "east=east west=west"},
		"the servers of one cluster": {files: map[string]string{"s1/k3s.yaml": k3sWith(a), "s2/k3s.yaml": k3sWith(a), "p.yaml": metalLB("p", "10.1.0.0/28")}, codes: "overlap-pod-loadbalancer"},
		"two files that disagree":    {files: map[string]string{"a.yaml": k3sWith(a), "a.json": k3sWith(b)}, codes: "contradiction", clusters: "a.json=a.json a.yaml=a.yaml"},
		"what is built together":     {files: map[string]string{"kustomization.yaml": "resources: [x/p.yaml, y/p.yaml]", "x/p.yaml": lan, "y/p.yaml": otherLAN}, codes: "contradiction"},
		"files that are named": {files: map[string]string{"east/k3s.yaml": k3sWith(a), "east/old.yaml": k3sWith(c), "west/k3s.yaml": k3sWith(b)},
			paths: []string{"east/k3s.yaml", "west/k3s.yaml"}, codes: several, clusters: "east=east/k3s.yaml west=west/k3s.yaml"},
		"two stages of one cluster": {files: map[string]string{"bootstrap/p.yaml": lan, "apps/p.yaml": otherLAN}, codes: "contradiction", clusters: "apps=apps bootstrap=bootstrap"},
		"one file":                  {files: map[string]string{"all.yaml": named("a") + "---\n" + named("b") + "---\n" + named("c")}, codes: several},
	} {
		t.Run(name, func(t *testing.T) {
			codes, clusters := checkAll(t, filesOf(tc.files), manifest.Options{Paths: tc.paths})
			assert.Equal(t, tc.codes, strings.Join(codes, " "))
			assert.Equal(t, tc.clusters, describeClusters(clusters))
			if clusters != nil {
				_, again := checkAll(t, filesOf(tc.files), manifest.Options{Paths: tc.paths, Clusters: clusters})
				assert.Nil(t, again)
			}
		})
	}
}

func TestAContradictionInOneClusterIsNotSplitAway(t *testing.T) {
	for _, second := range []string{"hosts/west/copy.yaml", "lb/west/pools/copy.yaml"} {
		files := filesOf(map[string]string{
			"hosts/east/k3s.yaml": k3sWith("10.1.0.0/16"), "hosts/west/k3s.yaml": k3sWith("10.2.0.0/16"),
			"hosts/west/p.yaml": metalLB("p", "192.0.2.0/28"), second: metalLB("p", "192.0.2.16/28"),
		})
		codes, clusters := checkAll(t, files, manifest.Options{})
		assert.Equal(t, []string{"several-clusters", "contradiction"}, codes, second)
		require.Len(t, clusters, 2, describeClusters(clusters))
		codes, _ = checkAll(t, files, manifest.Options{Clusters: clusters})
		assert.Equal(t, []string{"west:contradiction"}, codes, second)
	}
}

func TestAClusterThatIsSeveral(t *testing.T) {
	files := filesOf(map[string]string{
		"eu/k3s.yaml": k3sWith("10.1.0.0/16"), "eu/a/p.yaml": metalLB("p", "192.0.2.0/28"), "eu/b/p.yaml": metalLB("p", "10.1.0.0/28"), "us/k3s.yaml": k3sWith("10.2.0.0/16"),
	})
	codes, clusters := checkAll(t, files, manifest.Options{Clusters: map[string][]string{"eu": {"eu"}, "us": {"us"}}})
	assert.Equal(t, []string{"eu:several-clusters", "eu:overlap-pod-loadbalancer"}, codes)
	require.Equal(t, "eu-a=eu,eu/a eu-b=eu,eu/b", describeClusters(clusters))

	clusters["us"] = []string{"us"}
	codes, _ = checkAll(t, files, manifest.Options{Clusters: clusters})
	assert.Equal(t, []string{"eu-b:overlap-pod-loadbalancer"}, codes)
}

func TestManyFaultyClustersStayShort(t *testing.T) {
	texts := map[string]string{"k3s.yaml": k3sWith("10.1.0.0/16")}
	for i := range 30 {
		texts[fmt.Sprint("site", i, "/p.yaml")] = metalLB("p", fmt.Sprintf("10.1.%d.0/28", i))
	}
	inputs, err := manifest.Load(filesOf(texts), manifest.Options{Paths: []string{"."}})
	require.NoError(t, err)
	r := inputs[0].Check(manifest.CheckOptions{})
	require.Len(t, r.Findings, 6)
	assert.Contains(t, r.Findings[0].Message, "25 more findings")
	assert.Len(t, r.Clusters, 30)

	c, err := manifest.ReadFS(filesOf(texts))
	require.NoError(t, err)
	require.Len(t, c.Findings, 1)
	assert.Equal(t, plan.CodeSeveralClusters, c.Findings[0].Code)
}

// Each cluster's pool lies in its neighbor's pod range, which is no fault, and one's in its own.
func TestTheAdviceFindsAMistakeInAnyCluster(t *testing.T) {
	installers := []struct {
		file string
		text func(name, pods string) string
	}{
		{"/k3s.yaml", func(_, pods string) string { return k3sWith(pods) }},
		{".yaml", func(_, pods string) string { return k3sWith(pods) }},
		{"/group_vars/k8s_cluster/net.yml", func(_, pods string) string { return kubesprayWith(pods) }},
		{"/patches/net.yaml", func(_, pods string) string { return "cluster: {network: {podSubnets: [" + pods + "]}}" }},
		{"-kubeadm.yaml", func(name, pods string) string {
			return "kind: ClusterConfiguration\nclusterName: " + strings.ReplaceAll(name, "/", "-") + "\nnetworking: {podSubnet: " + pods + "}"
		}},
	}
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.Permutation(rapid.SampledFrom([][]string{
			{"east", "west", "north", "lab", "home"}, {"prod", "prod-2", "dev", "staging", "qa"}, {"site01", "site02", "site10", "site11", "site12"},
			{"eu/dev", "eu/prod", "us/dev", "us/prod", "ap/prod"},
		}).Draw(t, "names")).Draw(t, "order")[:rapid.IntRange(3, 5).Draw(t, "count")]
		installer := rapid.SampledFrom(installers).Draw(t, "installer")
		home := rapid.SampledFrom([]string{"", "clusters/", "metal/hosts/"}).Draw(t, "home")
		pool := rapid.SampledFrom([]string{home + "%s/pool.yaml", "apps/%s/lb/pool.yaml", "pools/%s.yaml", "pools/%s-pool.yaml", "lb/overlays/%s/patch.yaml"}).Draw(t, "pool")
		samePoolName, sameRanges := rapid.Bool().Draw(t, "one pool name"), rapid.Bool().Draw(t, "one pod range")
		faulty := rapid.IntRange(0, len(names)-1).Draw(t, "faulty")

		texts := map[string]string{"apps/web/secret.yaml": object("v1", "Secret", "s", "")}
		for i, name := range names {
			pods, neighbor, poolName := i, (i+1)%len(names), "lan"
			if sameRanges {
				pods, neighbor = 0, 9
			}
			if i == faulty {
				neighbor = pods
			}
			if strings.HasPrefix(pool, "lb/") {
				texts["lb/base/kustomization.yaml"], texts["lb/base/pool.yaml"] = "resources: [pool.yaml]", metalLB(poolName, "192.0.2.0/28")
				texts["lb/overlays/"+name+"/kustomization.yaml"] = "resources: [" + strings.Repeat("../", strings.Count(name, "/")+2) + "base]\npatches: [{path: patch.yaml}]"
			} else if !samePoolName && !sameRanges {
				poolName = fmt.Sprint("lan-", i)
			}
			texts[home+name+installer.file] = installer.text(name, fmt.Sprintf("10.%d.0.0/16", pods))
			texts[fmt.Sprintf(pool, name)] = metalLB(poolName, fmt.Sprintf("10.%d.%d.0/28", neighbor, i))
		}

		codes, clusters := checkAll(t, filesOf(texts), manifest.Options{})
		require.Len(t, clusters, len(names), describeClusters(clusters))
		require.ElementsMatch(t, []string{plan.CodeSeveralClusters, "overlap-pod-loadbalancer"}, codes, describeClusters(clusters))

		codes, again := checkAll(t, filesOf(texts), manifest.Options{Clusters: clusters})
		require.Nil(t, again)
		require.Len(t, codes, 1)
		owner, code, _ := strings.Cut(codes[0], ":")
		require.Equal(t, "overlap-pod-loadbalancer", code)
		require.True(t, slices.ContainsFunc(clusters[owner], func(p string) bool { return strings.HasPrefix(fmt.Sprintf(pool, names[faulty]), p) }))
	})
}
