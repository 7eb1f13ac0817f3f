package manifest_test

import (
	"fmt"
	"maps"
	"path"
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
		"a sample and its copy": {files: map[string]string{
			"dev/group_vars/all.yml": kubesprayWith(b), "dev/sample/group_vars/all.yml": kubesprayWith(a), "sample/group_vars/all.yml": kubesprayWith(a),
		}, codes: several, clusters: "dev=dev dev-sample=dev/sample sample=sample"},
		"a cluster that builds on another": {files: map[string]string{
			"hosts/east/k3s.yaml": k3sWith(a), "hosts/west/k3s.yaml": k3sWith(b), "apps/west/kustomization.yaml": "resources: [../east]",
			"apps/east/kustomization.yaml": "resources: [p.yaml]", "apps/east/p.yaml": metalLB("p", "10.2.0.0/28"),
		}, codes: several + " overlap-pod-loadbalancer", clusters: "east=apps/east,hosts/east west=apps/west,hosts/west"},
		"a kustomization that gathers clusters": {files: map[string]string{
			"eu/kustomization.yaml": "resources: [dev/p.yaml, prod/p.yaml]", "eu/dev/k3s.yaml": k3sWith(a), "eu/prod/k3s.yaml": k3sWith(b), "us/k3s.yaml": k3sWith(c),
			"eu/dev/p.yaml": metalLB("p", "10.2.0.0/28"), "eu/prod/p.yaml": metalLB("q", "10.1.0.0/28"),
		}, codes: several, clusters: "dev=eu/dev prod=eu/prod us=us"},
		"files named after environments": {files: map[string]string{"lb/pool-dev.yaml": lan, "lb/pool-prod.yaml": otherLAN, "k3s.yaml": k3sWith(a)},
			codes: several, clusters: "dev=lb/pool-dev.yaml prod=lb/pool-prod.yaml"},
		"a name that a path repeats": {files: map[string]string{"east/k3s.yaml": k3sWith(a), "east/lb/east-pool.yaml": lan, "west/k3s.yaml": k3sWith(b)},
			codes: several, clusters: "east=east west=west"},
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

// However untidy the tree, its clusters leave no file out, and none of them is several.
func TestTheClustersOfAnyTreeNeedNoSecondSplit(t *testing.T) {
	folder := rapid.SampledFrom(strings.Fields("east west dev prod old base apps clusters group_vars"))
	name := rapid.SampledFrom(strings.Fields("a.yaml b.yaml all.yaml east.yaml pool-dev.yaml pool-prod.yaml"))
	rapid.Check(t, func(t *rapid.T) {
		texts := map[string]string{}
		for range rapid.IntRange(2, 6).Draw(t, "files") {
			file := path.Join(append(rapid.SliceOfN(folder, 0, 3).Draw(t, "folders"), name.Draw(t, "name"))...)
			n := rapid.IntRange(1, 3).Draw(t, "range")
			pods := fmt.Sprintf("10.%d.0.0/16", n)
			texts[file] = rapid.SampledFrom([]string{k3sWith(pods), kubesprayWith(pods), metalLB("p", fmt.Sprintf("192.0.2.%d/32", n))}).Draw(t, "text")
		}
		t.Logf("%q", texts)
		codes, clusters := checkAll(t, filesOf(texts), manifest.Options{})
		if !slices.Contains(codes, plan.CodeSeveralClusters) {
			return
		}
		inputs, err := manifest.Load(filesOf(texts), manifest.Options{Paths: []string{"."}, Clusters: clusters})
		require.NoError(t, err)
		unread := maps.Clone(texts)
		for _, in := range inputs {
			for _, f := range in.Files {
				delete(unread, f.Name)
			}
			for _, f := range in.Check(manifest.CheckOptions{}).Findings {
				require.NotEqual(t, plan.CodeSeveralClusters, f.Code, "%s of %s", in.Name, describeClusters(clusters))
			}
		}
		require.Empty(t, unread, describeClusters(clusters))
	})
}
