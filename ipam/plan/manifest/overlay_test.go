package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

const (
	basePool = `-- base/pool.yaml --
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: edge, labels: {tier: a}}
spec: {addresses: [192.0.2.0/28, 192.0.2.16/28]}
-- base/kustomization.yaml --
resources: [pool.yaml, "https://example.test/remote.yaml"]
`
	poolPatch = "{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: edge}, spec: {addresses: [198.51.100.0/28]}}\n"
)

func TestKustomizePatches(t *testing.T) {
	const (
		unpatched = "loadbalancer=192.0.2.0/28 loadbalancer=192.0.2.16/28"
		patched   = "loadbalancer=198.51.100.0/28"
		overlay   = "resources: [../base]\n"
		patchFile = "\n-- dev/p.yaml --\n" + poolPatch
		replace   = "{op: replace, path: /spec/addresses, value: [198.51.100.0/28]}"
	)
	targeting := func(target, operation string) string {
		return overlay + "patches: [{target: {" + target + "}, patch: '[" + operation + "]'}]"
	}
	for kustomization, want := range map[string]string{
		overlay + "patches: [{path: p.yaml}]" + patchFile:                                                                                     patched,
		"bases: [../base/]\npatchesStrategicMerge: [./p.yaml]" + patchFile:                                                                    patched,
		"resources: [../base/pool.yaml, ../dev]\npatches: [p.yaml]" + patchFile + "-- top/kustomization.yml --\nresources: [../dev, ../base]": patched,
		overlay + "patches:\n- patch: |\n    " + poolPatch:                                                                                    patched,
		overlay + "patchesStrategicMerge:\n- |\n  " + poolPatch:                                                                               patched,
		overlay + "patchesJson6902: [{target: {name: edge}, path: p.json}]\n-- dev/p.json --\n[" + replace + "]":                              patched,
		overlay + "components: [../c]\n-- c/Kustomization --\nkind: Component\npatches: [{path: ../dev/p.yaml}]" + patchFile:                  patched,

		overlay + "patches: [{target: {kind: IPAddressPool}, patch: '{kind: IPAddressPool, metadata: {name: any}, spec: {autoAssign: false}}'}]":                  unpatched,
		overlay + "patches: [{patch: '{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: edge}, $patch: delete}'}]\n-- n.yaml --\nkind: List": "",

		targeting("name: 'ed.*', kind: IPAddressPool", replace):           patched,
		targeting("name: ed", replace):                                    unpatched,
		targeting("kind: Secret", replace):                                unpatched,
		targeting("labelSelector: 'tier=a,!old,tier in (a, b)'", replace): patched,
		targeting("labelSelector: 'tier notin (a)'", replace):             unpatched,
		targeting("labelSelector: 'tier!=a'", replace):                    unpatched,
		targeting("annotationSelector: tier", replace):                    unpatched,

		targeting("name: edge", "{op: add, path: /spec/addresses/-, value: 198.51.100.0/28}"):     unpatched + " " + patched,
		targeting("name: edge", "{op: add, path: /spec/addresses/0, value: 198.51.100.0/28}"):     patched + " " + unpatched,
		targeting("name: edge", "{op: replace, path: /spec/addresses/0, value: 198.51.100.0/28}"): patched + " loadbalancer=192.0.2.16/28",
		targeting("name: edge", "{op: remove, path: /spec/addresses/0}"):                          "loadbalancer=192.0.2.16/28",
		targeting("name: edge", "{op: remove, path: /spec/addresses/9}, {op: test, path: /spec}"): unpatched,
	} {
		c := read(t, basePool+"-- dev/kustomization.yaml --\n"+kustomization)
		assert.Equal(t, want, networks(c), kustomization)
		assert.Empty(t, c.Findings, kustomization)
		for _, n := range c.Networks {
			assert.Equal(t, "edge", n.Name, kustomization)
			assert.Contains(t, c.Files, n.Source.File, kustomization)
		}
	}
}

func TestAPatchKeepsWhatItDoesNotChange(t *testing.T) {
	c := read(t, `-- base.yaml --
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node}
spec:
  template:
    spec:
      containers:
      - name: calico-node
        image: calico/node:v3.30.0
        env:
        - {name: CALICO_IPV4POOL_CIDR, value: 10.32.0.0/16}
        - {name: CALICO_IPV4POOL_BLOCK_SIZE, value: "25"}
-- kustomization.yaml --
resources: [base.yaml]
patches: [{path: patch.yaml}]
-- patch.yaml --
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node}
spec:
  template:
    spec:
      containers:
      - name: sidecar
      - name: calico-node
        env: [{name: CALICO_IPV4POOL_CIDR, value: 10.33.0.0/16}]
`)
	require.Equal(t, "pod=10.33.0.0/16x25", networks(c))
	assert.Equal(t, "patch.yaml:10", c.Networks[0].Source.String())
	assert.Empty(t, c.Findings)
}

func TestOverlaysThatDiffer(t *testing.T) {
	const dev = "-- dev/kustomization.yaml --\nresources: [../base]\npatches: [{path: p.yaml}]\n-- dev/p.yaml --\n" + poolPatch
	c := read(t, basePool+dev+"-- a/kustomization.yaml --\nresources: [../base]\n")
	assert.Equal(t, "loadbalancer=198.51.100.0/28", networks(c))
	require.Equal(t, "contradiction?", codes(c.Findings))
	assert.Equal(t, []plan.Source{{File: "a/kustomization.yaml"}, {File: "dev/kustomization.yaml"}}, c.Findings[0].Sources[:2])

	c = read(t, basePool+"-- c/kustomization.yaml --\nkind: Component\npatches: [{path: p.yaml}]\n-- c/p.yaml --\n"+poolPatch)
	assert.Equal(t, "loadbalancer=198.51.100.0/28", networks(c), "a component that no kustomization names may apply")
	assert.Equal(t, "contradiction?", codes(c.Findings))

	alike := "-- prod/kustomization.yaml --\nresources: [../base]\npatches:\n- patch: |\n    " + poolPatch
	assert.Empty(t, read(t, basePool+dev+alike).Findings)
}

func TestAPatchOfARemoteBaseIsReadAlone(t *testing.T) {
	c := read(t, "-- kustomization.yaml --\nresources: ['https://example.test/a.yaml']\npatches: [{path: p.yaml}]\n-- p.yaml --\n"+poolPatch)
	assert.Equal(t, "loadbalancer=198.51.100.0/28", networks(c))
}

func TestAPatchFindsARenamedOrListedBase(t *testing.T) {
	const (
		pool    = "{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: %s}, spec: {addresses: [192.0.2.0/28]}}"
		overlay = "\n-- dev/kustomization.yaml --\nresources: [../base]\npatches: [{path: p.yaml}]\n-- dev/p.yaml --\n" + poolPatch
	)
	for options, base := range map[string]string{
		"":                             "kind: List\nitems:\n- " + fmt.Sprintf(pool, "edge") + "\n- {kind: Secret}",
		"namePrefix: e\nnameSuffix: e": fmt.Sprintf(pool, "dg"),
		"namePrefix: x-":               fmt.Sprintf(pool, "edge"),
	} {
		c := read(t, "-- base/pool.yaml --\n"+base+"\n-- base/kustomization.yaml --\nresources: [pool.yaml]\n"+options+overlay)
		assert.Equal(t, "loadbalancer=198.51.100.0/28", networks(c), options)
		assert.Empty(t, c.Findings, options)
	}
}

func gapsIn(c plan.Cluster) string {
	var checks []string
	for _, g := range c.Gaps {
		checks = append(checks, g.Check)
	}
	return strings.Join(checks, " ")
}

func TestWhatIsNotAppliedIsAGap(t *testing.T) {
	const (
		flux    = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec:\n  "
		overlay = "resources: [../base]\n"
		toPool  = "patches: [{target: {kind: IPAddressPool}, patch: '[{op: remove, path: /spec/addresses/9}]'}]"
	)
	base := strings.Replace(basePool, `, "https://example.test/remote.yaml"`, "", 1)
	for kustomization, want := range map[string]string{
		overlay + toPool: "kustomize",
		"patchesStrategicMerge:\n- |\n  " + poolPatch: "kustomize",
		"resources: [../base, ../base/pool.yaml]":     "kustomize",
		"resources: [.]":                                                         "kustomize",
		"resources: [\n":                                                         "kustomize",
		overlay + "patches: [{patch: 'a: ['}]":                                   "kustomize",
		overlay + "transformers: [t.yaml]":                                       "kustomize",
		overlay + "generators: [g.yaml]":                                         "kustomize",
		overlay + "openapi: {path: schema.json}":                                 "kustomize",
		overlay + "patchs: [{path: p.yaml}]":                                     "kustomize",
		overlay + "labels: [{pairs: {a: b}, fields: [{path: spec}]}]":            "kustomize",
		overlay + "configurations: [c.yaml]\n-- dev/c.yaml --\nnamePrefix: []":   "kustomize",
		overlay + "replacements: [{targets: [{select: {kind: IPAddressPool}}]}]": "kustomize",
		overlay + "replacements: [{path: r.yaml}]\n-- dev/r.yaml --\ntargets: [{select: {name: edge}}]": "kustomize",
		"configMapGenerator: [{name: kubevip, behavior: merge, literals: [cidr-global=192.0.2.64/28]}]": "kustomize",
		flux + "patches: [{target: {kind: HelmRelease}, patch: 'spec: {values: {podCidr: x}}'}]":        "kustomize",
		flux + "images: [{name: registry.k8s.io/kube-proxy, newTag: v1.20.0}]":                          "kustomize",

		"resources: [pools.yaml, ../nowhere]":                     "kustomize-base",
		overlay + "patches: [{path: p.yaml}]":                     "kustomize-base",
		"configMapGenerator: [{name: a, files: [net-conf.json]}]": "kustomize-base",
		"resources: ['https://example.test/a.yaml']":              "kustomize-remote",
		"helmCharts: [{name: cilium}]":                            "kustomize-remote",
		"resources: ['github.com/a/b//config?ref=v1']\n" + toPool: "kustomize-remote kustomize",

		flux + "patches: [{target: {kind: HelmRelease}, patch: 'spec: {interval: 1h}'}]":    "",
		"patches: [{target: {kind: Cluster}, patch: '[{op: remove, path: /spec/backup}]'}]": "",
		overlay + "replacements: [{targets: [{select: {kind: Deployment}}]}]":               "",
		overlay + "configurations: [c.yaml]\n-- dev/c.yaml --\nnameReference: []":           "",
		overlay + "secretGenerator: [{name: a}]\nreplicas: [{name: a, count: 2}]":           "",
		"transformers: [t.yaml]\nconfigMapGenerator: [{name: app, envs: [.env]}]":           "",
	} {
		files := split(base + "-- dev/kustomization.yaml --\n" + kustomization)
		for i := range files {
			files[i].Discovered = true
		}
		c, err := manifest.Read(files...)
		require.NoError(t, err, kustomization)
		assert.Equal(t, want, gapsIn(c), kustomization)
		if want == "kustomize" && !strings.HasPrefix(kustomization, flux) {
			assert.Contains(t, c.Gaps[0].Fix, "`kustomize build dev | cidrplan check -`")
			assert.Subset(t, plan.Unchecked(c), c.Gaps)
		}
	}
}

func TestAPatchThatKustomizeSkipsHasNoEffect(t *testing.T) {
	for _, target := range []string{"namespace: other", "group: metallb.io.example", "version: v1beta2"} {
		c := read(t, "-- pool.yaml --\n"+metalLB("edge", "192.0.2.0/28")+
			"-- kustomization.yaml --\nresources: [pool.yaml]\npatches: [{path: p.yaml, target: {name: edge, "+target+"}}]\n-- p.yaml --\n"+poolPatch)
		assert.Equal(t, "loadbalancer=192.0.2.0/28", networks(c), target)
		require.Len(t, c.Findings, 1, target)
		assert.Contains(t, c.Findings[0].String(), "info: patches[0] has no effect")
	}
}

func TestGeneratorsAndImages(t *testing.T) {
	c := read(t, `-- base.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: flannel}, data: {net-conf.json: '{"Network": "10.32.0.0/16"}'}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a, image: "example.test/app:v1.20.0"}]}}
-- kustomization.yaml --
resources: [base.yaml]
images: [{name: example.test/app, newName: example.test/kube-proxy, newTag: v1.34.3}]
configMapGenerator:
- {name: flannel, behavior: merge, files: [net-conf.json=net.txt]}
- {name: kubevip, envs: [vip.env], literals: ['cidr-a="192.0.2.0/28"']}
-- net.txt --
{
  "Network": "10.33.0.0/16"}
-- vip.env --
# pools
range-b=192.0.2.20-192.0.2.29
`)
	require.Equal(t, "pod=10.33.0.0/16 loadbalancer=192.0.2.0/28 loadbalancer=192.0.2.20-192.0.2.29", networks(c))
	assert.Equal(t, "net.txt:2 kustomization.yaml:5 vip.env:2", fmt.Sprint(c.Networks[0].Source, c.Networks[1].Source, c.Networks[2].Source))
	assert.Equal(t, "1.34", c.ProxyVersion.String())
	assert.Empty(t, c.Findings)
	assert.Empty(t, c.Gaps)
}

func TestEveryVariantOfABaseIsRead(t *testing.T) {
	const overlays = "-- dev/kustomization.yaml --\nresources: [../base]\nnamePrefix: dev-\npatches: [{path: p.yaml}]\n-- dev/p.yaml --\n" + poolPatch +
		"-- prod/kustomization.yaml --\nresources: [../base]\n"
	const plain = "loadbalancer=192.0.2.0/28 loadbalancer=192.0.2.16/28"
	assert.Equal(t, "loadbalancer=198.51.100.0/28 "+plain, networks(read(t, basePool+overlays+"-- kustomization.yaml --\nresources: [dev, prod]")))

	in := load(t, basePool+overlays, manifest.Options{Complete: true})
	assert.Equal(t, "loadbalancer=198.51.100.0/28", networks(in.Cluster))
	assert.Equal(t, plain, networks(plan.Cluster{Networks: in.Cluster.Held}))
}

func TestOverlaysThatDoubleEndInAGap(t *testing.T) {
	text := "-- 0/kustomization.yaml --\nresources: [p.yaml]\n-- 0/p.yaml --\n" + metalLB("p", "192.0.2.0/28")
	for i := 1; i <= 30; i++ {
		text += fmt.Sprintf("-- %d/kustomization.yaml --\nresources: [a, ../%d]\n-- %[1]d/a/kustomization.yaml --\nresources: [../../%[2]d]\nnamePrefix: a%[1]d\n", i, i-1)
	}
	c, err := manifest.Read(split(text)...)
	require.NoError(t, err)
	require.Equal(t, "kustomize", gapsIn(c))
	assert.Contains(t, c.Gaps[0].Reason, "too large")
}
