package manifest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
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

		overlay + "patches: [{target: {kind: IPAddressPool}, patch: '{kind: IPAddressPool, metadata: {name: any}, spec: {autoAssign: false}}'}]": unpatched,
		overlay + "patches: [{patch: '{kind: IPAddressPool, metadata: {name: edge}, $patch: delete}'}]\n-- n.yaml --\nkind: List":                "",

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
	assert.Equal(t, "patch.yaml:9", c.Networks[0].Source.String())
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

func TestAPatchThatCannotBeAppliedIsNamed(t *testing.T) {
	const flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec:\n  "
	for kustomization, want := range map[string]string{
		"patches: [{target: {kind: IPAddressPool}, patch: '[{op: remove, path: /spec/addresses/0}]'}]": "unresolved-value?",
		"patchesStrategicMerge:\n- |\n  " + poolPatch:                                                  "unresolved-value?",
		"resources: [../base]\nreplacements: [{targets: [{select: {kind: IPAddressPool}}]}]":           "unresolved-value?",
		flux + "patches: [{target: {kind: HelmRelease}, patch: 'spec: {values: {podCidr: x}}'}]":       "unresolved-value?",
		flux + "patches: [{target: {kind: HelmRelease}, patch: 'spec: {interval: 1h}'}]":               "",
		"patches: [{target: {kind: Cluster}, patch: '[{op: remove, path: /spec/backup}]'}]":            "",
	} {
		assert.Equal(t, want, codes(read(t, basePool+"-- dev/kustomization.yaml --\n"+kustomization).Findings), kustomization)
	}
}
