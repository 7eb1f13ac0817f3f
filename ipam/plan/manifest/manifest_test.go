package manifest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

func TestNothingRecognized(t *testing.T) {
	for _, text := range []string{
		"", "# nothing", "just words", "[1, 2]", "{}", "name: x\nnetwork: host", "cluster: {name: a}", "items: []",
		object("v1", "Secret", "s", "stringData: {cluster-cidr: 10.32.0.0/16}"),
		object("v1", "ConfigMap", "app", `data: {range-size: "5", a.yaml: "cluster-cidr: 10.32.0.0/16", b: "a: [b"}`),
		object("v1", "List", "", "items: [{kind: Service}]"),
		object("whereabouts.cni.cncf.io/v1alpha1", "IPPool", "p", "spec: {cidr: 10.32.0.0/16}"),
		object("postgresql.cnpg.io/v1", "Cluster", "db", "spec: {}"),
		object("helm.cattle.io/v1", "HelmChart", "web", "spec: {valuesContent: 'a: [b'}"),
		pod("image: g/kube-vip-cloud-provider, args: [--cluster-cidr=10.32.0.0/16, --name, kube-proxy]"),
		pod("image: g/kube-vip-cloud-provider, args: [--cloud-provider=kubevip]"),
	} {
		c, err := manifest.Read(split(text)...)
		require.ErrorIs(t, err, manifest.ErrUnrecognized, text)
		if text == "" {
			assert.Equal(t, plan.GapUnreadable, gapsIn(c))
			c.Gaps = nil
		}
		assert.Zero(t, c, text)
	}
	_, err := manifest.Read()
	require.ErrorIs(t, err, manifest.ErrUnrecognized)
}

func TestFilesNamesThoseUnderstood(t *testing.T) {
	c := read(t, "-- c --\ncluster-init: true\n-- b --\nkind: Service\n-- a --\nkind: List\nitems: []\n-- c --\ncluster-init: true\n")
	assert.Equal(t, []string{"a", "c"}, c.Files)
}

func TestFileSizeLimit(t *testing.T) {
	_, err := manifest.Read(manifest.File{Name: "f", Data: make([]byte, manifest.MaxFileSize+1)}) // Its pages are never touched.
	require.ErrorIs(t, err, manifest.ErrLimit)
}

func TestReadingStopsAtTheLimitOnContent(t *testing.T) {
	many := `{"kind": "KubeletConfiguration", "clusterDNS": ["` + strings.Repeat("192.0.2.1,", 300_000) + `"]}`
	_, err := manifest.Read(split("-- a --\n" + many + "\n---\n{}\n---\na: [\n-- b --\ncluster-init: true")...)
	require.ErrorIs(t, err, manifest.ErrLimit)
	assert.Regexp(t, `^manifest: a: [^\n]*$`, err.Error(), "it is the only error")
}

func TestMalformedFilesHideNoOthers(t *testing.T) {
	c, err := manifest.Read(split("-- a\x1b --\nx: 1\n\ty: 2\n---\ncluster-cidr: 10.32.0.0/16\n-- b --\n" + strings.Repeat("[", 1000) + strings.Repeat("]", 1000))...)
	require.ErrorIs(t, err, manifest.ErrSyntax)
	require.ErrorIs(t, err, manifest.ErrLimit)
	require.NotErrorIs(t, err, manifest.ErrUnrecognized)
	var first *manifest.Error
	require.ErrorAs(t, err, &first)
	assert.Equal(t, plan.Source{File: "a\x1b", Line: 2}, first.Source)
	assert.Contains(t, first.Error(), `manifest: "a\x1b":2: not valid YAML`)
	assert.Equal(t, "pod=10.32.0.0/16 service=10.43.0.0/16,default", networks(c))
}

func TestFindingsGivePlaceCauseAndRemedy(t *testing.T) {
	c := read(t, `-- a.yaml --
kind: ConfigMap
data:
  ClusterConfiguration: |
    networking:
      podSubnet: 10.32.0.0/16, fd00:32::/56
      serviceSubnet: 10.40.0.0/255.255.0.0
-- b.yaml --

cluster-cidr: 10.33.0.0/16
`)
	pods := plan.Source{File: "a.yaml", Line: 5, Field: "data.ClusterConfiguration.networking.podSubnet"}
	require.Equal(t, "invalid-value refused-value contradiction", codes(c.Findings))
	assert.Equal(t, []plan.Source{{File: "a.yaml", Line: 6, Field: "data.ClusterConfiguration.networking.serviceSubnet"}}, c.Findings[0].Sources)
	assert.Contains(t, c.Findings[0].Message, `serviceSubnet is "10.40.0.0/255.255.0.0": `)
	assert.Contains(t, c.Findings[0].Fix, "10.40.0.0/16")
	assert.Equal(t, []plan.Source{pods}, c.Findings[1].Sources)
	assert.Equal(t, `write "10.32.0.0/16,fd00:32::/56"`, c.Findings[1].Fix)
	assert.Equal(t, []plan.Source{{File: "b.yaml", Line: 2, Field: "cluster-cidr"}, pods}, c.Findings[2].Sources)
	assert.Equal(t, `the pod range is "10.32.0.0/16,fd00:32::/56" at a.yaml:5, but "10.33.0.0/16" at b.yaml:2`, c.Findings[2].Message)
}

func TestSettingsHaveTheirPlaces(t *testing.T) {
	c := read(t, `kind: Pod
spec:
  containers:
  - image: k/kube-proxy:v1.31.0
    command:
    - sh
    - -c
    - |
      exec kube-proxy --proxy-mode=ipvs \
        --ipvs-strict-arp
`)
	assert.Equal(t, map[string]plan.Source{
		"proxy":                {File: "f.yaml", Line: 4, Field: "spec.containers[0]"},
		"proxyVersion":         {File: "f.yaml", Line: 4, Field: "spec.containers[0].image"},
		"proxy.mode":           {File: "f.yaml", Line: 9, Field: "--proxy-mode"},
		"proxy.ipvs.strictARP": {File: "f.yaml", Line: 10, Field: "--ipvs-strict-arp"},
	}, c.Sources)
}

func TestOtherContentIsNeverQuoted(t *testing.T) {
	for _, text := range []string{
		"token: SECRET\ncluster-cidr: bogus",
		"token: *SECRET\ncluster-cidr: 10.32.0.0/16",
		"token: 'SECRET\ncluster-cidr: 10.32.0.0/16",
		"token: SECRET: x",
		"token: !SECRET!x y",
		"token: \"\\SECRET\"",
		`{"token": SECRET, "bip": }`,
		"cluster-cidr: {token: SECRET}",
		"cluster-cidr: \"10.32.0.0/16\ntoken: SECRET\nx: y\"",
		"cluster-cidr: \"${NET}\ntoken: SECRET\nx: y\"",
		"cluster-cidr: |\n  10.32.0.0/16\n  token: SECRET\n",
		"node-ip: \"192.0.2.3\ntoken: SECRET\nx: y\"",
		"kube-controller-manager-arg: ['node-cidr-mask-size=24\n  token: SECRET']",
		"cluster: {controlPlane: {endpoint: 'https://me:SECRET@192.0.2.300:6443/SECRET'}}",
		"kube-proxy-arg:\n- feature-gates=A=true,\n  SECRET\n- nodeport-addresses=10.0.0.0/8,\n  SECRET",
		configMap("kubeadm-config", "ClusterConfiguration", "token: *SECRET"),
		component("kube-apiserver", "--token=SECRET", "--service-cluster-ip-range=bogus"),
	} {
		c, err := manifest.Read(split(text)...)
		findings := plan.Check(c)
		require.True(t, err != nil || len(findings)+len(c.Gaps) > 0, text)
		data, _ := json.Marshal(c)
		assert.NotContains(t, fmt.Sprint(err, findings, string(data)), "SECRET", text)
	}
}

func TestMessagesEscapeControlCharacters(t *testing.T) {
	c := read(t, `{"kind": "ConfigMap", "metadata": {"name": "kubevip"}, "data": {"cidr-\u001b[2J": "1.\u001b[31m"}}`)
	require.Len(t, c.Findings, 1)
	assert.NotContains(t, c.Findings[0].Message+c.Findings[0].Fix, "\x1b")
	assert.Contains(t, c.Findings[0].Message, `\x1b[31m`)
}

func TestFindingsOfOneKindAreCapped(t *testing.T) {
	var text strings.Builder
	for i := range 130 {
		text.WriteString(node(fmt.Sprint(i), "podCIDR: bogus"))
	}
	c := read(t, text.String())
	assert.Len(t, c.Nodes, 130)
	require.Len(t, c.Findings, 101)
	assert.Contains(t, c.Findings[100].Message, "30 more")
}
