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
	s := newScene(t)
	pools := newPoolsFile(t, "pools: ["+small+"]")
	r := s.start(pools.flag())
	a := s.create("a")
	s.gets("a", "10.1.0.0/24", "fd00:1::/64")
	note := s.waits(s.create("b"))
	assert.Contains(t, note, "small")
	assert.Contains(t, note, "IPv6")
	r.reports(poolSeries("free_blocks", "small", "IPv4"), 3)

	const extra = `{name: extra, ranges: ["fd00:2::/56", 10.2.0.0/16]}`
	pools.write("pools: [" + small + ", " + extra + "]")
	s.gets("b", "fd00:2::/64", "10.2.0.0/24")

	pools.write("pools: [" + extra + "]")
	s.warned(a, "CIDRForeign")
	s.finish(r)
}

func TestMaskFlags(t *testing.T) {
	s := newScene(t)
	s.create("old", "fd00:1::/80", "10.1.0.0/26")
	r := s.start("--cluster-cidr", "fd00:1::/48,10.1.0.0/16", "--node-cidr-mask-size-ipv4", "26", "--node-cidr-mask-size-ipv6", "80")
	s.create("a")
	s.gets("a", "fd00:1:0:0:1::/80", "10.1.0.64/26")
	s.finish(r)
}

func TestNodeSelectors(t *testing.T) {
	s := newScene(t)
	r := s.start(newPoolsFile(t, `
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
	late := s.create("late")
	assert.Contains(t, s.waits(late), "nodeSelector")
	s.createLabelled("cpu", "kind", "cpu")
	s.gets("cpu", "10.2.1.0/24")
	s.createLabelled("gpu", "kind", "gpu")
	s.gets("gpu", "10.1.0.0/24")
	require.NoError(t, s.patch("late", `{"metadata":{"labels":{"kind":"gpu"}}}`))
	s.gets("late", "10.2.2.0/24") // the first pool that matches is full
	s.finish(r)
}

func TestServiceCIDRsAreReserved(t *testing.T) {
	s := newScene(t)
	s.create("a")
	r := s.start(lowest(t, "10.96.255.0-10.97.1.255")) // the first block is in the default ServiceCIDR
	s.gets("a", "10.97.0.0/24")

	services := s.api.NetworkingV1().ServiceCIDRs()
	_, err := services.Create(t.Context(), &networkingv1.ServiceCIDR{
		ObjectMeta: metav1.ObjectMeta{Name: "more"},
		Spec:       networkingv1.ServiceCIDRSpec{CIDRs: []string{"10.97.1.128/25"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	r.reports(poolSeries("capacity_blocks", "main", "IPv4"), 1)
	s.waits(s.create("b"))

	require.NoError(t, services.Delete(t.Context(), "more", metav1.DeleteOptions{}))
	s.gets("b", "10.97.1.0/24")
	s.finish(r)
}

func TestBadPoolsFileLeavesTheLastGoodOne(t *testing.T) {
	const good = "pools: [{name: main, ranges: [10.1.0.0/16]}]"
	s := newScene(t)
	pools := newPoolsFile(t, good)
	r := s.start(pools.flag())

	// This one parses, and only the allocator refuses it. Its selector must not take effect either.
	pools.write("pools: [{name: main, ranges: [10.2.0.0/16], ipv4Bits: 33, nodeSelector: {matchLabels: {a: b}}}]")
	r.reports("nodeipam_pools_file_refused", 1)
	r.logs("Bad pools file")
	s.create("a")
	s.gets("a", "10.1.0.0/24")

	require.NoError(t, os.Remove(pools.path))
	r.logs("no such file")
	s.create("b")
	s.gets("b", "10.1.1.0/24")

	pools.write(good)
	r.reports("nodeipam_pools_file_refused", 0)
	s.finish(r)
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
