package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type checkJSON struct {
	Findings                   []struct{ Cluster, Code, Fix string }
	Unchecked                  []struct{ Cluster, Check string }
	Ignored                    int
	Files, Skipped, ReadErrors []string
}

func TestFoldersAreReadWhole(t *testing.T) {
	inFolder(t, map[string]string{
		"k3s.YAML": cleanConfig, "deep/er/nodes.json": noNodes, "secret.yml": unrelated,
		".git/broken.yaml": brokenYAML, ".broken.yaml": brokenYAML, "README.md": brokenYAML,
	})
	r := cidrplan("check . ./k3s.YAML deep/ --json", "")
	assert.Equal(t, exitOK, r.code)
	report := decode[checkJSON](t, r)
	assert.ElementsMatch(t, []string{"deep/er/nodes.json", "k3s.YAML"}, report.Files)
	assert.Equal(t, []string{"secret.yml"}, report.Skipped)
	assert.Contains(t, cidrplan("check .", "").stdout, "Nothing recognized in 1 file: secret.yml")

	if os.Symlink("deep", "link") == nil {
		assert.Equal(t, []string{"link/er/nodes.json"}, decode[checkJSON](t, cidrplan("check --json link", "")).Files)
	}
}

func TestStandardInputAndOddNames(t *testing.T) {
	inFolder(t, map[string]string{"--json": noNodes})
	r := cidrplan("check - - -- --json", faultyConfig)
	assert.Equal(t, exitProblems, r.code)
	assert.True(t, strings.HasPrefix(r.stdout, "<stdin>:"), r.stdout)
	assert.Contains(t, r.stdout, "Read 2 files")
}

func TestABrokenFileHidesNoOther(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": brokenConfig, "b.yaml": brokenConfig})
	r := cidrplan("check . - --json", faultyConfig)
	assert.Equal(t, exitBadInput, r.code)
	assert.Regexp(t, `^cidrplan: a.yaml:.*\ncidrplan: b.yaml:.*\n$`, r.stderr)
	report := decode[checkJSON](t, r)
	require.Len(t, report.Findings, 1)
	assert.Len(t, report.ReadErrors, 2)
	assert.Empty(t, report.Skipped)

	for _, line := range []string{"check . -", "show . -"} {
		r = cidrplan(line, cleanConfig)
		assert.Equal(t, exitBadInput, r.code)
		assert.Contains(t, r.stdout, "Read 1 file: <stdin>")
		assert.NotContains(t, r.stdout, "No problems")
	}
}

func TestARepositoryIsMostlyOtherThings(t *testing.T) {
	inFolder(t, map[string]string{
		"config.yaml.j2": cleanConfig, "run.sh.j2": brokenConfig, "nodes.json": nodeList("a"),
		"nginx.conf": "a: b: c", "chart/templates/service.yaml": "{{- if .a }}\nkind: Service\n{{- end }}\n",
	})
	r := cidrplan("check --strict .", "")
	assert.Equal(t, exitOK, r.code, r.stderr)
	assert.Contains(t, r.stdout, "Ranges: pods 10.42.0.0/16; Services 10.43.0.0/16\n")
	assert.Contains(t, r.stdout, "No problems found")
	assert.Equal(t, exitOK, cidrplan("show .", "").code)

	for _, line := range []string{"check . nginx.conf", "check nginx.conf .", "allocate --pool 10.0.0.0/16 .", "migrate --to 10.0.0.0/16 ."} {
		r := cidrplan(line, "")
		assert.Equal(t, exitBadInput, r.code, line)
		assert.Contains(t, r.stderr, "nginx.conf:1", line)
	}
}

func TestATemplateIsNamedAsNotChecked(t *testing.T) {
	inFolder(t, map[string]string{"ok.yaml": cleanConfig, "nodes.json": noNodes, "talos.tftpl": "%{ if a }\npodSubnets: []\n%{ endif }\n"})
	r := cidrplan("check .", "")
	assert.Equal(t, exitOK, r.code)
	assert.Regexp(t, `note: talos.tftpl: .*; pass --pods CIDRS, or render it with templatefile`, r.stdout)
	assert.Equal(t, exitProblems, cidrplan("check --strict .", "").code)
	assert.NotContains(t, cidrplan("check --ignore unresolved-value .", "").stdout, "No problems")
	assert.Equal(t, exitBadInput, cidrplan("check talos.tftpl", "").code)
	assert.Equal(t, exitOK, cidrplan("allocate --pool 10.0.0.0/16 . --exclude ok.yaml", "").code)
}

func TestExclude(t *testing.T) {
	all := []string{"a.yaml", "apps/old/b.yaml", "apps/x/old-c.yaml", "old/d.yaml"}
	files := map[string]string{}
	for _, name := range all {
		files["repo/"+name] = cleanConfig
	}
	inFolder(t, files)
	for glob, left := range map[string]string{
		"old":                "a.yaml apps/x/old-c.yaml",
		"old/":               "a.yaml apps/x/old-c.yaml",
		"./old":              "a.yaml apps/old/b.yaml apps/x/old-c.yaml",
		"/old":               "a.yaml apps/old/b.yaml apps/x/old-c.yaml",
		"old*":               "a.yaml",
		"apps/*/b.yaml":      "a.yaml apps/x/old-c.yaml old/d.yaml",
		"apps/**":            "a.yaml old/d.yaml",
		"**/x/*.yaml":        "a.yaml apps/old/b.yaml old/d.yaml",
		"repo/apps":          "a.yaml old/d.yaml",
		"a.yaml --exclude x": "apps/old/b.yaml old/d.yaml",
		"[!a]*.yaml":         "a.yaml",
		"apps/[!x]*":         "a.yaml apps/x/old-c.yaml old/d.yaml",
		"[]a-].yaml":         "apps/old/b.yaml apps/x/old-c.yaml old/d.yaml",
		"[[:alpha:]].yaml":   "apps/x/old-c.yaml",
		"old*/":              "a.yaml apps/x/old-c.yaml",
		"a.yaml/":            strings.Join(all, " "),
		"a.yaml/**":          strings.Join(all, " "),
		"ol":                 strings.Join(all, " "),
	} {
		for _, paths := range []string{"repo", "./repo/"} {
			got := decode[checkJSON](t, cidrplan("check --json "+paths+" --exclude "+glob, "")).Files
			assert.Equal(t, left, strings.ReplaceAll(strings.Join(got, " "), "repo/", ""), glob)
		}
	}
	assert.Equal(t, []string{"repo/a.yaml"}, decode[checkJSON](t, cidrplan("check --json repo/a.yaml repo/old repo/apps/old/b.yaml --exclude old", "")).Files)
}

func TestSet(t *testing.T) {
	const config = "cluster-cidr: ${NET}.0.0/16\nservice-cidr: ${SERVICES:=10.43.0.0/16}\n"
	assert.Regexp(t, `note: the pod range is unknown: <stdin>:1: .*--pods CIDRS`, cidrplan("check -", config).stdout)
	assert.Equal(t, "overlap-pod-service", codesOf(t, "check - --set NET=10.43 --set SERVICES=", config))
	assert.Contains(t, cidrplan("show - --set NET=10.77", config).stdout, "10.77.0.0/16")
}

func TestLinks(t *testing.T) {
	inFolder(t, map[string]string{"shared/k3s.yaml": faultyConfig, "repo/z/nodes.json": noNodes})
	for link, target := range map[string]string{
		"repo/shared": "../shared", "repo/a": "z", "repo/z/loop": "..", "repo/gone.yaml": "nowhere", "repo/gone.png": "nowhere",
	} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip(err)
		}
	}
	r := cidrplan("check --json repo", "")
	assert.Equal(t, exitProblems, r.code)
	report := decode[checkJSON](t, r)
	assert.Equal(t, []string{"repo/shared/k3s.yaml", "repo/z/nodes.json"}, report.Files)
	assert.Equal(t, []string{"repo/gone.yaml: the link leads nowhere"}, report.ReadErrors)

	const ignoring = "check repo --ignore overlap-pod-service"
	assert.Contains(t, cidrplan(ignoring, "").stdout, "not everything was checked")
	assert.Equal(t, exitProblems, cidrplan(ignoring+" --strict", "").code)
	assert.Equal(t, exitBadInput, cidrplan("allocate --pool 10.0.0.0/16 repo", "").code)

	r = cidrplan("check repo/gone.yaml shared", "")
	assert.Equal(t, exitBadInput, r.code)
	assert.Contains(t, r.stdout, "[overlap-pod-service]")
}

func TestSummariesStayShort(t *testing.T) {
	files := map[string]string{}
	for i := range 300 {
		files[fmt.Sprint("ok/", i, ".yaml")], files[fmt.Sprint("other/", i, ".yaml")], files[fmt.Sprint("broken/", i, ".yaml")] = cleanConfig, unrelated, brokenConfig
		files[fmt.Sprint("pools/", i, ".yaml")] = poolAt(fmt.Sprint("p", i), fmt.Sprintf("172.16.%d.%d/32", i/256, i%256))
	}
	inFolder(t, files)
	r := cidrplan("check .", "")
	assert.Less(t, len(r.stdout), 600, r.stdout)
	assert.Contains(t, r.stderr, "cidrplan: and 280 more errors\n")
	assert.Len(t, decode[checkJSON](t, cidrplan("check --json .", "")).ReadErrors, 300)
	assert.Contains(t, cidrplan("show pools", "").stdout, "and 200 more ranges")
}

func TestABaseOutsideThePathsIsNamed(t *testing.T) {
	inFolder(t, map[string]string{
		"k8s/prod/k3s.yaml": cleanConfig, "k8s/prod/kustomization.yaml": "resources: [../base, 'https://example.test/a.yaml']",
		"k8s/base/kustomization.yaml": "resources: [pool.yaml]", "k8s/base/pool.yaml": poolAt("p", "192.0.2.0/28"),
	})
	r := cidrplan("check --strict k8s/prod", "")
	assert.Equal(t, exitProblems, r.code)
	assert.Contains(t, r.stdout, "includes k8s/base, which was not read")
	assert.NotContains(t, r.stdout, "No problems")
	for _, args := range []string{".", "k8s/prod k8s/base", "k8s/prod --exclude base", "k8s --exclude ./base", "--cluster prod=k8s/prod ."} {
		assert.Equal(t, exitOK, cidrplan("check --strict "+args, "").code, args)
	}
}

func TestAnsibleVariablesNeedNoExtension(t *testing.T) {
	inFolder(t, map[string]string{"group_vars/all": "kube_pods_subnet: 10.32.0.0/16", "all": "kube_pods_subnet: 10.33.0.0/16"})
	assert.Equal(t, []string{"group_vars/all"}, decode[checkJSON](t, cidrplan("check --json .", "")).Files)
}

func TestBlocksAloneAreNotShownAsARange(t *testing.T) {
	assert.NotContains(t, cidrplan("check -", nodeList("a=10.50.0.0/24")).stdout, "Ranges:")
}

func TestASwallowedLineIsNeverPrinted(t *testing.T) {
	const (
		stray = "\"a\n      token: hunter2\""
		proxy = "kind: KubeProxyConfiguration\napiVersion: kubeproxy.config.k8s.io/v1alpha1\n"
	)
	for _, text := range []string{
		proxy + "mode: " + stray, proxy + "clusterCIDR: " + stray, proxy + "nodePortAddresses: [" + stray + "]",
		proxy + "mode: ipvs\nipvs: {excludeCIDRs: [" + stray + "]}", "cluster-cidr: 10.42.0.0/16\ncni: " + stray,
		cleanConfig + "---\n" + poolAt("a token: hunter2", "10.42.0.0/28"),
		cleanConfig + "---\nkind: Node\nspec: {podCIDR: 10.9.0.0/24}\nmetadata:\n  name: " + stray,
	} {
		for _, line := range []string{"check -", "show -", "show --json -", "fix -"} {
			r := cidrplan(line, text)
			assert.NotContains(t, r.stdout+r.stderr, "hunter2", line)
		}
		assert.Contains(t, cidrplan("show --json -", text).stdout, `..."`, text)
	}
}

func TestNothingIsSkippedInSilence(t *testing.T) {
	inFolder(t, map[string]string{
		"ok.yaml": cleanConfig + "kube-proxy-arg: [proxy-mode=iptables]", "nodes.yaml": nodeList("new"), "secret.yaml": unrelated, "notes.yaml": "title: notes",
		"empty.json": "\ufeff\n", "failed.yaml": "error: You must be logged in", "wrong/notes.yaml": "title: notes",
	})
	handOut := []string{"allocate --pool 10.42.0.0/16 ok.yaml nodes.yaml ", "migrate --to 10.42.0.0/15 ok.yaml nodes.yaml ", "design --nodes 3 --avoid-from ok.yaml --avoid-from "}
	report := []string{"check ok.yaml ", "check --json ok.yaml ", "check --format github ok.yaml ", "show ok.yaml ", "fix ok.yaml ", "fix --json ok.yaml "}
	for _, name := range []string{"empty.json", "failed.yaml", "wrong", "secret.yaml", "notes.yaml"} {
		for i, line := range append(handOut, report...) {
			r, want := cidrplan(line+name, ""), exitBadInput
			if i >= len(handOut) && (name == "secret.yaml" || name == "notes.yaml") {
				want = exitOK
			}
			assert.Equal(t, want, r.code, line+name)
			assert.Contains(t, r.stdout+r.stderr, name, line+name)
		}
	}
	assert.Equal(t, exitOK, cidrplan("check --strict ok.yaml secret.yaml", "").code)
	assert.Equal(t, exitProblems, cidrplan("check --strict ok.yaml notes.yaml", "").code, "it is no object, so it may be a config gone wrong")
	assert.NotContains(t, cidrplan("check ok.yaml notes.yaml", "").stdout, "No problems")
	assert.Equal(t, exitBadInput, cidrplan("check wrong", "").code)
}

func TestAKustomizationsFilesAreReadWhateverTheirNames(t *testing.T) {
	inFolder(t, map[string]string{
		"k3s.yaml": cleanConfig, "vip.env": "cidr-global=10.43.0.0/28\n", "apps/kustomization.yaml": "resources: [s.yaml]", "apps/s.yaml": unrelated,
		"lb/kustomization.yaml": "resources: [../apps]\nconfigMapGenerator: [{name: kubevip, envs: [../vip.env]}]",
	})
	for _, paths := range []string{".", ". apps", "--cluster a=lb --cluster b=apps/s.yaml ."} {
		assert.Contains(t, codesOf(t, "check "+paths, ""), "overlap-service-loadbalancer", paths)
	}
	assert.Equal(t, exitProblems, cidrplan("check --strict k3s.yaml lb apps", "").code, "vip.env is outside those")
	assert.Equal(t, exitOK, cidrplan("check --strict . --exclude *.env", "").code)
	assert.Equal(t, exitOK, cidrplan("check --strict --cluster a=apps . --exclude lb", "").code, "an overlay may add nothing")
}

func TestANameKeepsItsSpacesButNotTheNextLine(t *testing.T) {
	const node = "kind: Node\nmetadata:\n  name: Naë Lübö"
	assert.Contains(t, cidrplan("allocate --pool 10.0.0.0/16 -", node).stdout, "Naë Lübö  gets")
	assert.Contains(t, cidrplan("allocate --pool 10.0.0.0/16 -", node+"\n    hunter2").stdout, "Naë...  gets")
}

func TestAKustomizationThatWasUsedIsNotListedAsSkipped(t *testing.T) {
	service := func(ip string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {loadBalancerIP: " + ip + "}}"
	}
	overlay := "resources: [../base]\npatches: [{path: p.yaml}]\n"
	inFolder(t, map[string]string{
		"k3s.yaml": cleanConfig, "base/kustomization.yaml": "resources: [s.yaml]", "base/s.yaml": service("192.0.2.1"),
		"dev/kustomization.yaml": overlay, "dev/p.yaml": service("192.0.2.2"),
		"prod/kustomization.yaml": overlay, "prod/p.yaml": service("192.0.2.3"),
		"app/kustomization.yaml": "resources: [s.yaml]", "app/s.yaml": unrelated,
	})
	r := cidrplan("check --strict .", "")
	assert.Equal(t, exitOK, r.code, r.stdout)
	assert.Contains(t, r.stdout, "Nothing recognized in 2 files: app/kustomization.yaml, app/s.yaml\n")
}

func TestAFolderWithTheLogOfAFailedKubectl(t *testing.T) {
	inFolder(t, map[string]string{
		"k3s.yaml":   cleanConfig,
		"nodes.yaml": "E0101 10:00:00.123456    4711 memcache.go:265] couldn't get current server API group list: dial tcp: connection refused\n",
	})
	r := cidrplan("check .", "")
	assert.Equal(t, exitBadInput, r.code)
	assert.Contains(t, r.stderr, "nodes.yaml")
}
