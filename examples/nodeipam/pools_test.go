package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestExhaustionThenAPoolAdded(t *testing.T) {
	const small = `{name: small, ranges: [10.1.0.0/22, "fd00:1::/64"]}`
	f := newFixture(t)
	pools := newPoolsFile(t, "pools: ["+small+"]")
	r := f.start(pools.flag())
	a := f.create("a")
	f.requireCIDRs("a", "10.1.0.0/24", "fd00:1::/64")
	note := f.requireUnassigned(f.create("b"))
	assert.Contains(t, note, "small")
	assert.Contains(t, note, "IPv6")
	r.awaitMetric(poolSeries("free_blocks", "small", "IPv4"), 3)

	const extra = `{name: extra, ranges: ["fd00:2::/56", 10.2.0.0/16]}`
	pools.write("pools: [" + small + ", " + extra + "]")
	f.requireCIDRs("b", "fd00:2::/64", "10.2.0.0/24")

	pools.write("pools: [" + extra + "]")
	f.awaitEvent(a, "CIDRForeign")
	f.requireNoLeak(r)
}

func TestMaskFlags(t *testing.T) {
	f := newFixture(t)
	f.create("old", "fd00:1::/80", "10.1.0.0/26")
	r := f.start("--cluster-cidr", "fd00:1::/48,10.1.0.0/16", "--node-cidr-mask-size-ipv4", "26", "--node-cidr-mask-size-ipv6", "80")
	f.create("a")
	f.requireCIDRs("a", "fd00:1:0:0:1::/80", "10.1.0.64/26")
	f.requireNoLeak(r)
}

func TestNodeSelectors(t *testing.T) {
	f := newFixture(t)
	r := f.start(newPoolsFile(t, `
pools:
  - name: gpu
    ranges: [10.1.0.0/24]
    nodeSelector: {matchLabels: {kind: gpu}}
  - name: general
    ranges: [10.2.0.0/16]
    nodeSelector:
      matchExpressions: [{key: kind, operator: In, values: [gpu, cpu]}]
reserved: [10.2.0.10-10.2.0.20]
`).flag())
	late := f.create("late")
	assert.Contains(t, f.requireUnassigned(late), "nodeSelector")
	f.createLabeled("cpu", "kind", "cpu")
	f.requireCIDRs("cpu", "10.2.1.0/24")
	f.createLabeled("gpu", "kind", "gpu")
	f.requireCIDRs("gpu", "10.1.0.0/24")
	require.NoError(t, f.patch("late", `{"metadata":{"labels":{"kind":"gpu"}}}`))
	f.requireCIDRs("late", "10.2.2.0/24") // the first pool that matches is full
	f.requireNoLeak(r)
}

func TestServiceCIDRsAreReserved(t *testing.T) {
	f := newFixture(t)
	f.create("a")
	r := f.start(lowestPool(t, "10.96.255.0-10.97.1.255")) // the first block is in the default ServiceCIDR
	f.requireCIDRs("a", "10.97.0.0/24")

	services := f.api.NetworkingV1().ServiceCIDRs()
	_, err := services.Create(t.Context(), &networkingv1.ServiceCIDR{
		ObjectMeta: metav1.ObjectMeta{Name: "more"},
		Spec:       networkingv1.ServiceCIDRSpec{CIDRs: []string{"10.97.1.128/25"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	r.awaitMetric(poolSeries("capacity_blocks", "main", "IPv4"), 1)
	f.requireUnassigned(f.create("b"))

	require.NoError(t, services.Delete(t.Context(), "more", metav1.DeleteOptions{}))
	f.requireCIDRs("b", "10.97.1.0/24")
	f.requireNoLeak(r)
}

func TestServerWithoutServiceCIDRs(t *testing.T) {
	flags := resumableWatches()
	flags["emulated-version"] = "1.31"
	c := startCluster(t, flags)
	t.Cleanup(func() { require.NoError(t, c.stop()) })
	f := newFixtureOn(t, c)

	refused := f.launch(c.account, "--cluster-cidr=10.96.0.0/15")
	require.Equal(t, 1, refused.exitCode())
	require.Contains(t, refused.log(), "list the service range under reserved")

	const reserved = "\nreserved: [10.96.0.0/16]"
	pools := newPoolsFile(t, "pools: [{name: main, ranges: [10.96.255.0-10.97.0.255]}]"+reserved)
	r := f.start(pools.flag())
	f.create("a")
	f.requireCIDRs("a", "10.97.0.0/24")
	f.requireUnassigned(f.create("b"))

	pools.write("pools: [{name: main, ranges: [10.96.255.0-10.97.1.255]}]" + reserved)
	f.requireCIDRs("b", "10.97.1.0/24")
	f.requireNoLeak(r)
}

func TestServerWithAnEmptyListOfServiceCIDRs(t *testing.T) {
	flags := resumableWatches()
	flags["emulated-version"], flags["feature-gates"] = "1.33", "MultiCIDRServiceAllocator=false"
	c := startCluster(t, flags)
	t.Cleanup(func() { require.NoError(t, c.stop()) })
	f := newFixtureOn(t, c)
	services, err := f.api.NetworkingV1().ServiceCIDRs().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Empty(t, services.Items)

	r := f.start("--cluster-cidr=10.1.0.0/16")
	f.create("a")
	f.requireCIDRs("a", "10.1.0.0/24")
	require.Contains(t, r.log(), "There is no ServiceCIDR")
	f.requireNoLeak(r)
}

func TestBadPoolsFileKeepsTheLastGoodOne(t *testing.T) {
	const good = "pools: [{name: main, ranges: [10.1.0.0/16]}]"
	f := newFixture(t)
	pools := newPoolsFile(t, good)
	r := f.start(pools.flag())

	// This one parses, and only the allocator rejects it. Its selector must not take effect either.
	pools.write("pools: [{name: main, ranges: [10.2.0.0/16], ipv4Bits: 33, nodeSelector: {matchLabels: {a: b}}}]")
	r.awaitMetric("nodeipam_pools_file_refused", 1)
	r.awaitLog("Invalid pools file")
	f.create("a")
	f.requireCIDRs("a", "10.1.0.0/24")

	require.NoError(t, os.Remove(pools.path))
	r.awaitLog("no such file")
	f.create("b")
	f.requireCIDRs("b", "10.1.1.0/24")

	pools.write(good)
	r.awaitMetric("nodeipam_pools_file_refused", 0)
	f.requireNoLeak(r)
}

func TestBadPoolsFiles(t *testing.T) {
	for name, c := range map[string]struct{ content, want string }{
		"empty":         {"", "no pools"},
		"not YAML":      {"pools: [", "yaml"},
		"unknown field": {"pools: [{name: a, ranges: [10.1.0.0/16], drainig: true}]", "drainig"},
		"repeated key":  {"pools: [{name: a, name: b, ranges: [10.1.0.0/16]}]", "name"},
		"host bits":     {"pools: [{name: a, ranges: [10.33.0.0/14]}]", "10.32.0.0/14"},
		"no ranges":     {"pools: [{name: lonely}]", "lonely"},
		"manual":        {"pools: [{name: a, ranges: [10.1.0.0/16], manual: true}]", "use nodeSelector"},
		"selector":      {"pools: [{name: a, ranges: [10.1.0.0/16], nodeSelector: {matchExpressions: [{key: k, operator: Is}]}}]", `pool "a": nodeSelector`},
	} {
		t.Run(name, func(t *testing.T) {
			file := newPoolsFile(t, c.content)
			_, err := newPools(options{poolsFile: file.path})
			require.ErrorContains(t, err, "pools.yaml")
			_, cause, _ := strings.Cut(err.Error(), "pools.yaml")
			require.Contains(t, cause, c.want)
		})
	}
}
