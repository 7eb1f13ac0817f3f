package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

func migratePools(t *testing.T, to, text string) (plan.Migration, manifest.File) {
	t.Helper()
	file := manifest.File{Name: "pools.yaml", Data: []byte(text)}
	c, err := manifest.Read(file)
	require.NoError(t, err)
	pods, err := cidr.ParseDualStack(to)
	require.NoError(t, err)
	m, err := plan.Migrate(c, plan.Target{Pods: pods})
	require.NoError(t, err)
	return m, file
}

func TestPoolsFileKeepsWhatTheMoveDoesNotChange(t *testing.T) {
	const main = "pools: [{name: main, ranges: [10.244.0.0/16], order: lowest, exclude: [10.244.7.0/24], nodeSelector: {matchLabels: {a: 'yes'}}}]\n" +
		"reserved: [10.244.1.0/24, 192.0.2.0/24]"
	for _, c := range []struct{ name, to, running, want string }{
		{"wider", "10.244.0.0/15", main, `pools:
  - name: "target"
    ranges: ["10.244.0.0/15"]
    ipv4Bits: 24
    order: lowest
    exclude: ["10.244.7.0/24"]
    nodeSelector: {"matchLabels":{"a":"yes"}}
reserved: ["10.244.1.0/24", "192.0.2.0/24"]
`},
		{"elsewhere", "10.50.0.0/16", main, `pools:
  - name: "target"
    ranges: ["10.50.0.0/16"]
    ipv4Bits: 24
    order: lowest
    nodeSelector: {"matchLabels":{"a":"yes"}}
  - name: "main"
    ranges: ["10.244.0.0/16"]
    ipv4Bits: 24
    draining: true
    order: lowest
    exclude: ["10.244.7.0/24"]
    nodeSelector: {"matchLabels":{"a":"yes"}}
reserved: ["10.244.1.0/24", "192.0.2.0/24"]
`},
		{"of other networks, only what is in a pool", "10.244.0.0/15",
			"pools: [{name: main, ranges: [10.244.0.0/16]}, {name: old, ranges: [10.0.0.0/16], draining: true}]\n---\n" +
				"{apiVersion: v1, kind: Node, metadata: {name: n}, status: {addresses: [{type: InternalIP, address: 10.0.8.1}, {type: ExternalIP, address: 192.0.2.1}]}}", `pools:
  - name: "target"
    ranges: ["10.244.0.0/15"]
    ipv4Bits: 24
  - name: "old"
    ranges: ["10.0.0.0/16"]
    ipv4Bits: 24
    draining: true
reserved: ["10.0.8.1/32"]
`},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, _ := migratePools(t, c.to, c.running)
			require.True(t, m.Fits, m.Findings)
			assert.Equal(t, c.want, m.PoolsFile)
			again, _ := migratePools(t, c.to, m.PoolsFile)
			assert.Equal(t, c.want, again.PoolsFile, "planning again changes nothing")
		})
	}
}

func TestMigrationThatWouldLosePartOfThePoolsFileIsRefused(t *testing.T) {
	const pool, gpu = "{name: main, ranges: [10.244.0.0/16]", "{name: gpu, ranges: [10.245.0.0/16], nodeSelector: {matchLabels: {kind: gpu}}}"
	for running, want := range map[string]string{
		"pools: [" + pool + "}]\nreserved: ['${VPN}']":                                                     "could not be read (pools.yaml:2)",
		"pools: [" + pool + "}]\nreserve: [10.244.1.0/24]":                                                 "could not be read (pools.yaml:2)",
		"pools: [" + pool + ", exclude: [10.244.1/24]}]":                                                   "could not be read",
		"pools: [" + pool + ", order: random}]":                                                            "could not be read",
		"pools: [" + pool + ", manual: true}]":                                                             "could not be read",
		"pools: [" + pool + ", nodeSelector: kind=gpu}]":                                                   "could not be read",
		"pools: [" + pool + ", nodeSelector: {matchLabels: {a: {{ b }} }}}]":                               "could not be read",
		"pools: [" + pool + "}, {name: more, range: [10.9.0.0/16]}]":                                       "could not be read",
		"{apiVersion: v1, kind: Pod, spec: {containers: [{name: nodeipam, args: [--pools-file=p.yaml]}]}}": "could not be read",
		"pools: [" + gpu + ", " + pool + "}]":                                                              "nodeSelector of its own",
		"pools: [" + pool + ", nodeSelector: {matchLabels: {a: b}}}, " + gpu + "]":                         "nodeSelector of its own",
	} {
		m, _ := migratePools(t, "10.244.0.0/15", running)
		require.False(t, m.Fits, running)
		assert.Contains(t, m.Findings[0].Message, want, running)
	}

	m, _ := migratePools(t, "10.50.0.0/16", "pools: ["+gpu+", "+pool+"}]")
	require.True(t, m.Fits)
	assert.Contains(t, m.Findings[0].Message, "will share the target")
	assert.Contains(t, m.PoolsFile, "draining: true\n    nodeSelector: {\"matchLabels\":{\"kind\":\"gpu\"}}")
}

func TestPoolsConfigMapKeepsTheRestOfTheRunningOne(t *testing.T) {
	const running = `apiVersion: v1
kind: ConfigMap
metadata:
  name: ipam
  namespace: network
  resourceVersion: "7"
  labels: {managed: "on"}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
data:
  notes: ask first
  config: "pools: [{name: main, ranges: [10.244.0.0/16]}]"
`
	m, file := migratePools(t, "10.244.0.0/15", running)
	got, err := manifest.PoolsConfigMap(m, file)
	require.NoError(t, err)
	assert.Equal(t, `apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    managed: "on"
  name: ipam
  namespace: network
data:
  config: |
    pools:
      - name: "target"
        ranges: ["10.244.0.0/15"]
        ipv4Bits: 24
  notes: ask first
`, string(got))

	got, err = manifest.PoolsConfigMap(m)
	require.NoError(t, err)
	assert.Contains(t, string(got), "name: nodeipam\n  namespace: kube-system\ndata:\n  pools.yaml: |\n")

	_, err = manifest.PoolsConfigMap(m, file, manifest.File{Name: "kustomization.yaml", Data: []byte("resources: [pools.yaml]\ntransformers: [t.yaml]")})
	require.ErrorIs(t, err, manifest.ErrSyntax)

	_, err = manifest.PoolsConfigMap(m, manifest.File{Name: "t.yaml", Data: []byte(strings.Replace(running, "ask first", "{{ notes }}", 1))})
	assert.ErrorIs(t, err, manifest.ErrSyntax)
}

func TestAPoolThatSkipsEndsGivesSingleAddresses(t *testing.T) {
	assert.Equal(t, "pod=10.244.0.0/16x32", networks(read(t, "pools: [{name: a, ranges: [10.244.0.0/16], skipEnds: true}]")))
}
