package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
)

func poolAt(name, addresses string) string {
	return fmt.Sprintf("apiVersion: metallb.io/v1beta1\nkind: IPAddressPool\nmetadata: {name: %q}\nspec: {addresses: [%s]}\n", name, addresses)
}

func kubeadmWith(version, pods, services string) string {
	return fmt.Sprintf("kind: ClusterConfiguration\nkubernetesVersion: v%s.0\nnetworking: {podSubnet: %s, serviceSubnet: %s}\n", version, pods, services)
}

// codesOf lists a check's findings as "code" or "cluster:code".
func codesOf(t *testing.T, line, stdin string) string {
	var codes []string
	report := decode[checkJSON](t, cidrplan(line+" --json", stdin))
	for _, f := range report.Findings {
		codes = append(codes, strings.TrimPrefix(f.Cluster+":"+f.Code, ":"))
	}
	for _, g := range report.Unchecked {
		if g.Check == plan.GapUnresolvedValue {
			codes = append(codes, g.Check)
		}
	}
	return strings.Join(codes, " ")
}

func TestNoAllClearWithoutTheRanges(t *testing.T) {
	inFolder(t, map[string]string{
		"whole/a.yaml": kubeadmWith("1.34", "10.60.0.0/16", "10.61.0.0/16"), "no-version/a.yaml": cleanConfig,
		"pool/a.yaml": poolAt("a", "192.0.2.0/28"), "pods/a.json": `{"Network": "10.60.0.0/16", "Backend": {}}`,
	})
	for folder, want := range map[string]string{
		"whole": "", "no-version": "version", "pods": "service-range version",
		"pool": "pod-range service-range version",
	} {
		var gaps []string
		for _, g := range decode[checkJSON](t, cidrplan("check --json "+folder, "")).Unchecked {
			gaps = append(gaps, g.Check)
		}
		assert.Equal(t, want, strings.Join(gaps, " "))

		r, known := cidrplan("check "+folder, ""), !strings.Contains(want, "range")
		assert.Equal(t, exitOK, r.code, folder)
		assert.Equal(t, len(gaps), strings.Count(r.stdout, "note: "), folder)
		assert.Equal(t, known, strings.Contains(r.stdout, "No problems found"), folder)
		assert.Equal(t, known, cidrplan("check --strict "+folder, "").code == exitOK, folder)
	}
}

func TestStrictFailsOnAWarning(t *testing.T) {
	config := cleanConfig + "---\nkind: KubeletConfiguration\nclusterDNS: [192.0.2.53]\n"
	assert.Equal(t, exitOK, cidrplan("check -", config).code)
	assert.Equal(t, exitProblems, cidrplan("check --strict -", config).code)
	assert.Equal(t, exitOK, cidrplan("check --strict --ignore dns-outside-service -", config).code)
}

func TestIgnore(t *testing.T) {
	r := cidrplan("check - --ignore node-mask,overlap-pod-service --ignore special-range", faultyConfig)
	assert.Equal(t, exitOK, r.code)
	assert.Contains(t, r.stdout, "No problems found (1 ignored).\n")
	assert.Empty(t, r.stderr)

	r = cidrplan("check - --ignore overlap-service-pod", faultyConfig)
	assert.Equal(t, exitProblems, r.code)
	assert.Contains(t, r.stderr, "--ignore overlap-service-pod has no effect")
}

func TestReserve(t *testing.T) {
	assert.Equal(t, "overlap-pod-reserved overlap-service-reserved", codesOf(t, "check - --reserve 10.42.7.0/24,192.0.2.0/24 --reserve 10.43.0.9", cleanConfig))
}

func TestUpgradeTo(t *testing.T) {
	config := kubeadmWith("1.25", "10.60.0.0/16", "10.61.0.0/16") + `---
kind: Pod
spec: {containers: [{image: "k/kube-proxy:v1.25.9", command: [kube-proxy, --proxy-mode=userspace]}]}
`
	assert.Equal(t, "mode-deprecated", codesOf(t, "check - --kubernetes-version 1.26", config))
	assert.Equal(t, "mode-unavailable mode-deprecated", codesOf(t, "check - --upgrade-to 1.26", config))
	assert.Contains(t, cidrplan("check - --upgrade-to 1.24", config).stderr, "older than the cluster's version, 1.25")

	withoutProxy, _, _ := strings.Cut(config, "---\nkind: Pod")
	assert.Contains(t, cidrplan("check -", withoutProxy).stdout, "No problems found")
	r := cidrplan("check - --strict --upgrade-to 1.26", withoutProxy)
	assert.Equal(t, exitOK, r.code)
	assert.Contains(t, r.stdout, "kube-proxy's config was not found")
	assert.NotContains(t, r.stdout, "No problems found")
}

func TestMesh(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": cleanConfig, "b.yaml": cleanConfig})
	const line = "check --cluster east=a.yaml --cluster west=b.yaml"
	assert.Equal(t, exitOK, cidrplan(line+" --strict", "").code)
	assert.Equal(t, "east:mesh-overlap east:mesh-overlap", codesOf(t, line+" --mesh", ""))
	assert.Equal(t, exitOK, cidrplan(line+" --mesh --ignore mesh-overlap", "").code)
	assert.Equal(t, "east:overlap-pod-loadbalancer west:overlap-pod-loadbalancer", codesOf(t, line+" -", poolAt("a", "10.42.0.0/28")))

	r := cidrplan(line+" --mesh", "")
	assert.Equal(t, exitProblems, r.code)
	assert.Regexp(t, `(?s)^Cluster east\n.*\nCluster west\n.*\nBetween clusters\n.*\n1 error, 1 warning.\n$`, r.stdout)
}

func TestGitHubAnnotations(t *testing.T) {
	inFolder(t, map[string]string{
		"a,b%.yaml": poolAt("50%0A::stop-commands::x\n", "10.42.0.0/28"), "k3s.yaml": cleanConfig, "##[error].yaml": brokenConfig,
	})
	r := cidrplan("check --format github .", "")
	assert.Equal(t, result{exitBadInput, r.stdout, ""}, r)
	lines := strings.Split(r.stdout, "\n")
	require.Len(t, lines, 6)
	assert.Equal(t, "Annotations: 2 errors, 0 warnings, 1 notice.", lines[4])
	assert.Regexp(t, `^::error file=##\[error\].yaml,line=1,title=unreadable::not valid YAML`, lines[0])
	assert.Regexp(t, `^::error file=a%2Cb%25.yaml,line=4,title=overlap-pod-loadbalancer::.*"50%250A::stop.*\\n".*%0Asee: k3s.yaml:1%0Afix: `, lines[1])
	assert.Regexp(t, `^::notice title=not checked%3A version::`, lines[2])

	r = cidrplan("check --format github --cluster a:b=-", poolAt("a", "192.0.2.0/28"))
	assert.Equal(t, exitOK, r.code)
	assert.Contains(t, r.stdout, "::warning title=not checked%3A pod-range (cluster a%3Ab)::no pod range")
}

func TestAnInstallersModeFollowsTheVersionFlag(t *testing.T) {
	const args = "extraArgs: {detect-local-mode: NodeCIDR}}}"
	assert.Equal(t, exitOK, cidrplan("check --kubernetes-version 1.30 -", "cluster: {proxy: {"+args).code)
	assert.Equal(t, exitOK, cidrplan("check --kubernetes-version 1.28 -", "cluster: {proxy: {"+args).code)
	assert.Contains(t, cidrplan("check --kubernetes-version 1.30 -", "cluster: {proxy: {mode: nftables, "+args).stdout, "[mode-gate]")

	recheck := func(proxy string) exitCode {
		return cidrplan("check --kubernetes-version 1.30 -", cidrplan("show --json -", "cluster: {proxy: {"+proxy).stdout).code
	}
	assert.Equal(t, exitOK, recheck(args), "a saved plan keeps the difference")
	assert.Equal(t, exitProblems, recheck("mode: nftables, "+args))
	assert.Equal(t, exitProblems, cidrplan("check --kubernetes-version 1.30 -", `{"networks": [], "capacity": [], "proxy": {"mode": "nftables"}}`).code)
}

func TestAGapThatPassesStrictIsOnlyANotice(t *testing.T) {
	r := cidrplan("check --strict --format github --upgrade-to 1.35 -", cleanConfig)
	assert.Equal(t, exitOK, r.code)
	assert.Contains(t, r.stdout, "::notice title=not checked%3A kube-proxy")
	assert.NotContains(t, r.stdout, "::warning")
}

func TestGitHubIsToldWhatItHides(t *testing.T) {
	text := cleanConfig
	for i := range 12 {
		text += "---\n" + poolAt(fmt.Sprint("p", i), "192.0.2.300")
	}
	const total = "Annotations: 12 errors, 0 warnings, 1 notice. GitHub shows 10 of each level; the log has them all.\n"
	out := cidrplan("check --format github -", text).stdout
	assert.True(t, strings.HasPrefix(out, "::notice title=cidrplan::"+total), out)
	assert.True(t, strings.HasSuffix(out, "\n"+total), out)
}

func TestEachOverlayIsChecked(t *testing.T) {
	const overlay = "resources: [../base]\npatches: [{path: p.yaml}]\n"
	inFolder(t, map[string]string{
		"k3s.yaml": cleanConfig, "base/kustomization.yaml": "resources: [p.yaml]", "base/p.yaml": poolAt("a", "192.0.2.0/28"), "nodes.yaml": nodeList("new"),
		"dev/kustomization.yaml": overlay, "dev/p.yaml": poolAt("a", "192.0.2.16/28"), "prod/kustomization.yaml": overlay, "prod/p.yaml": poolAt("a", "10.43.0.0/28"),
	})
	assert.Equal(t, "overlap-service-loadbalancer several-clusters", codesOf(t, "check .", ""))
	assert.Contains(t, cidrplan("check .", "").stdout, `(in "prod")`)
	assert.Equal(t, "overlap-service-loadbalancer contradiction", codesOf(t, "check . --ignore several-clusters", ""))
	assert.Contains(t, cidrplan("check . --ignore contradiction", "").stdout, "(as prod/kustomization.yaml builds it)")
	assert.Contains(t, cidrplan("allocate --pool 10.40.0.0/13 .", "").stdout, "prod/p.yaml:4")
}
