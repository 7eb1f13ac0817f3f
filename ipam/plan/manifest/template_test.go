package manifest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// discover reads the files in text as if they were found in a folder.
func discover(t *testing.T, text string) plan.Cluster {
	t.Helper()
	files := split(text)
	for i := range files {
		files[i].Discovered = true
	}
	c, err := manifest.Read(files...)
	if err != manifest.ErrUnrecognized { //nolint:errorlint // Only the bare error is harmless.
		require.NoError(t, err, text)
	}
	return c
}

// unread lists c's gaps by line and role, with "?" after a minor one.
func unread(c plan.Cluster) string {
	var all []string
	for _, g := range c.Gaps {
		all = append(all, strings.TrimSuffix(fmt.Sprint(g.Sources[0].Line, ":", g.Role), ":")+map[bool]string{true: "?"}[g.Minor])
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// A partial is some files, the networks that are read of them, and the gaps as by unread.
type partial struct{ name, files, networks, gaps string }

func checkPartials(t *testing.T, partials []partial) {
	t.Helper()
	for _, want := range partials {
		t.Run(want.name, func(t *testing.T) {
			c := discover(t, want.files)
			assert.Equal(t, want.networks, networks(c))
			assert.Equal(t, want.gaps, unread(c), "%v", c.Gaps)
			assert.Empty(t, c.Findings)
		})
	}
}

const (
	jinja          = "-- config.yaml.j2 --\n"
	kubeadmHead    = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
	poolHead       = "apiVersion: metallb.io/v1beta1\nkind: IPAddressPool\nmetadata: {name: p}\n"
	statedPods     = "pod=10.32.0.0/16"
	statedPool     = "loadbalancer=192.0.2.16/28"
	k3sServices    = "service=10.43.0.0/16,default"
	kubeadmDefault = "service=10.96.0.0/12,default"
)

func TestEachEnginesBlocksAreNotRead(t *testing.T) {
	for _, e := range []struct{ name, open, other, end, value string }{
		{"a.yaml.j2", "{% if a %}", "{% else %}", "{% endif %}", "{{ b }}"},
		{"a.yaml", "  {%- for a in b if c -%}", "{%- else -%}", "{%+ endfor %}", "{{ b | c('}') }}"},
		{"a.yaml.j2", "#% if a %#", "#% elif b %#", "#% endif %#", "#{ b }#"},
		{"a.yaml", "#% if a %#", "#% else %#", "#% endif %#", "b"},
		{"a.tftpl", "%{ if a ~}", "%{~ else }", "%{ endif ~}", `${a ? "${b}" : "c"}`},
		{"a.yaml.gotmpl", "{{- if .a }}", "{{- else if .b }}", "{{- end }}", "{{ .b | quote }}"},
		{"templates/a.yaml", "{{ range $a := .Values.a }}", "{{ else }}", "{{ end -}}", "{{ $a }}"},
	} {
		syntax := strings.NewReplacer("IF", e.open, "ELSE", e.other, "END", e.end, "VALUE", e.value)
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			discoverIn := func(text string) plan.Cluster {
				return discover(t, "-- "+e.name+" --\n"+strings.ReplaceAll(syntax.Replace(text), "\n", newline))
			}
			c := discoverIn("token: VALUE-x\nIF\ndebug: true\nELSE\ndebug: false\nEND\ncluster-cidr: 10.32.0.0/16\n")
			assert.Equal(t, statedPods+" "+k3sServices, networks(c), e)
			assert.Equal(t, plan.Source{File: e.name, Line: 7, Field: "cluster-cidr"}, c.Networks[0].Source, e)
			require.NoError(t, plan.Verify(c), e)

			c = discoverIn("cluster-cidr: 10.32.0.0/16\nIF\nservice-cidr: 10.32.0.0/16\nELSE\nservice-cidr: 10.40.0.0/16\nEND\n")
			assert.Equal(t, statedPods, networks(c), e)
			assert.Equal(t, "5:service", unread(c), e)
			assert.Empty(t, plan.Check(c), e)
		}
	}
}

func TestTheLiteralPartOfATemplate(t *testing.T) {
	const k3s = jinja + "cluster-cidr: 10.32.0.0/16\n"
	checkPartials(t, []partial{
		{"an expression in a value", jinja + "cluster-cidr: {{ net }}/16\nservice-cidr: 10.40.0.0/16", "service=10.40.0.0/16", "1:pod"},
		{"in a flow list", "-- a.yaml --\n" + poolHead + "spec: {addresses: [${A}, 192.0.2.16/28]}", statedPool, "4"},
		{"one host's address", k3s + "node-ip: {{ ip }}\n{% if a %}\nnode-external-ip: 192.0.2.1\n{% endif %}", statedPods + " " + k3sServices, "2? 4?"},
		{"a name server", k3s + "cluster-dns: {{ dns }}", statedPods + " " + k3sServices, "2"},
		{"tags of several lines", jinja + "{# a\nb #}\ntoken: {{ a |\n b }}\n{% if a\n and b %}{% endif %}\ncluster-init: true\nservice-cidr: {{ s }}", "pod=10.42.0.0/16,default", "8:service"},
		{"a definition", k3s + "{% macro a() %}\n: ]\n{% endmacro %}{% set b %}]{% endset %}{% set c = 1 %}", statedPods + " " + k3sServices, ""},
		{"a block that is always printed", jinja + "{% block a %}{% raw %}\ncluster-cidr: 10.32.0.0/16\n{% endraw %}{% endblock %}", statedPods + " " + k3sServices, ""},
		{"nested blocks", k3s + "{% if a %}{% for b in c %}\n{% endfor %}\nservice-cidr: 10.40.0.0/16\n{% endif %}", statedPods, "4:service"},
		{"a block within a line", k3s + `service-cidr: {% if a %}"10.40.0.0/16"{% else %}"10.41.0.0/16"{% endif %}`, statedPods, "2:service"},
		{"one that adds a family", jinja + "cluster-cidr: 10.32.0.0/16{% if a %},fd00::/56{% endif %}", statedPods + " " + k3sServices, "1:pod"},
		{"one that overrides", k3s + "{% if a %}\ncluster-cidr: 10.33.0.0/16\n{% endif %}", k3sServices, "3:pod"},
		{"a section in both branches", jinja + kubeadmHead + "{% if a %}\nnetworking:\n  podSubnet: 10.32.0.0/16\n{% else %}\nnetworking: {serviceSubnet: 10.40.0.0/16}\n{% endif %}", "", "5:pod 7:service"},
		{"either version of an API", jinja + "{% if a %}\napiVersion: kubeadm.k8s.io/v1beta4\n{% else %}\napiVersion: kubeadm.k8s.io/v1beta3\n{% endif %}\n" +
			"kind: ClusterConfiguration\nnetworking: {podSubnet: 10.32.0.0/16}", statedPods + " " + kubeadmDefault, ""},
		{"a list in both", jinja + poolHead + "spec:\n{% if a %}\n  addresses: [192.0.2.16/28]\n{% else %}\n  addresses:\n  - 192.0.2.32/28\n{% endif %}", "", "6 9"},
		{"a loop extends a list", jinja + poolHead + "spec:\n  addresses:\n  - 192.0.2.16/28\n{% for a in b %}\n  - {{ a }}\n{% endfor %}", statedPool, "8"},
		{"an expression does", "-- a.yaml --\n" + poolHead + "spec:\n  addresses:\n  - 192.0.2.16/28\n{{ toYaml .Values.a | indent 2 }}\n  autoAssign: true", statedPool, "7"},
		{"it comes first", "-- a.yaml --\n" + poolHead + "spec:\n  addresses:\n  {{- toYaml .Values.a | nindent 4 }}\n    - 192.0.2.16/28", statedPool, "6"},
		{"it is the list", "-- a.yaml --\n" + poolHead + "spec:\n  addresses:\n  {{- toYaml .Values.a | nindent 4 }}", "", "6"},
		{"it is the section", "-- a.yaml --\n" + poolHead + "spec:\n{{- toYaml .Values.a | nindent 2 }}\n", "", "5"},
		{"it adds labels", "-- a.yaml --\n" + strings.TrimSuffix(poolHead, " {name: p}\n") + "\n  labels: {{- include \"a\" . | nindent 4 }}\n    a: b\n{{/* a */}}{{ $a := 1 }}\n" +
			"spec: {addresses: [192.0.2.16/28]}", statedPool, ""},
		{"it may add a range", k3s + "{{ extra | to_nice_yaml }}", statedPods, "1:service"},
		{"so may a loop over keys", jinja + kubeadmHead + "networking:\n{% for k, v in a %}\n  {{ k }}: {{ v }}\n{% endfor %}", "", "3:pod 3:service"},
		{"and another file", jinja + "{% include 'a.j2' %}\ncluster-cidr: 10.32.0.0/16", statedPods, "1:service"},
		{"but not in another section", jinja + kubeadmHead + "etcd:\n  a: b\n  {{ etcd | indent(2) }}\nnetworking: {podSubnet: 10.32.0.0/16}", statedPods + " " + kubeadmDefault, ""},
		{"a section that has no default", jinja + "machine:\n  network: {{ a | to_json }}\n", "", "2"},
		{"one that has no address", jinja + "apiVersion: metallb.io/v1beta1\nkind: L2Advertisement\nspec:\n  {{ a | to_yaml }}\n", "", ""},
		{"a document in a block", k3s + "{% if a %}\n---\n" + poolHead + "spec: {addresses: [10.32.0.0/28]}\n{% endif %}", statedPods + " " + k3sServices, "7"},
		{"one that sets a range", "-- a.yaml --\ncluster-init: true\n" + jinja + "{% if a %}\ncluster-cidr: 10.32.0.0/16\n{% endif %}", k3sServices, "2:pod"},
		{"one with no address", jinja + "{% if a %}\n" + kubeadmHead + "imageRepository: {{ a }}\n{% endif %}", "", ""},
		{"flags in a block", jinja + "kind: Pod\nspec:\n  containers:\n  - name: kube-apiserver\n    image: a\n    args:\n{% if a %}\n    - --service-cluster-ip-range=10.40.0.0/16\n{% endif %}", "", "8:service"},
		{"JSON", "-- daemon.json --\n{\n{% if a %}\"bip\":\"10.32.0.1/16\",{% endif %}\n\"mtu\": {{ mtu }}, \"default-address-pools\": [{\"base\": \"10.40.0.0/16\", \"size\": 24}]}", "reserved=10.40.0.0/16,tentative", "2"},
		{"a template in a string", "-- a.yaml --\nall:\n  vars:\n    server_config_yaml: |\n      cluster-cidr: 10.32.0.0/16\n      {% if a %}\n      service-cidr: 10.40.0.0/16\n      {% endif %}", statedPods, "6:service"},

		{"a range in a definition", k3s + "{% macro a() %}\nservice-cidr: 10.40.0.0/16\n{% endmacro %}", statedPods, "0:service"},
		{"Ansible's heading", jinja + "{{ ansible_managed | comment }}\ncluster-cidr: 10.32.0.0/16", statedPods + " " + k3sServices, ""},
		{"an object with no known version", jinja + "apiVersion: {{ a }}\nkind: IPAddressPool\nspec: {addresses: [192.0.2.16/28]}", "", "1"},
		{"an expression that may continue a list", jinja + poolHead + "spec:\n  addresses:\n  - 192.0.2.16/28\n{{ more }}", statedPool, "5"},
		{"one that may print flags", jinja + "kind: Pod\nspec:\n  containers:\n  - name: kube-proxy\n    image: a\n    args:\n    - --v=2\n    - {{ more }}", "", "8"},
		{"or kubeadm's", jinja + kubeadmHead + "networking: {podSubnet: 10.32.0.0/16}\ncontrollerManager:\n  extraArgs: {{ more }}", statedPods + " " + kubeadmDefault, "5"},

		{"a block with no end", "-- a.yaml --\ncluster-init: true\n" + jinja + "{% if a %}\ncluster-cidr: 10.32.0.0/16", k3sServices, "0:pod"},
		{"an end with no block", jinja + poolHead + "spec:\n  addresses: []\n{% endif %}", "", "0"},
		{"a script", "-- run.sh.j2 --\n{% if a %}\n: a: b\n{% endif %}\nk3s server --cluster-cidr={{ a }} --service-cidr={{ b }}", "", "0:pod 0:service"},
		{"no YAML, and no address key", jinja + kubeadmHead + "{% if a %}\n: a: b\n{% endif %}", "", ""},
	})
}

func TestAGapNamesItsVariableAndNoString(t *testing.T) {
	c := discover(t, jinja+"cluster-cidr: {{ 'hunter2' if net.pods else b }}/16\nservice-cidr: [${S}]\n")
	require.Len(t, c.Gaps, 2)
	assert.NotContains(t, fmt.Sprint(c.Gaps), "hunter2")
	assert.Equal(t, []string{"S"}, c.Gaps[1].Variables)
	assert.Equal(t, `config.yaml.j2:2: service-cidr[0] is "${S}": a placeholder, so it was not checked`, c.Gaps[1].Reason)
}

func TestAGapNamesOnlyVariablesThatCanBeSet(t *testing.T) {
	c := discover(t, "-- a.tftpl --\n%{ if a }%{ endif }\ncluster-cidr: [${format(\"%s\", b)}]\nservice-cidr: {{ s }}/16\ncluster-dns: ${var.dns}\n")
	require.Len(t, c.Gaps, 3)
	for _, g := range c.Gaps {
		assert.Empty(t, g.Variables, g)
	}
}

func TestAPlaybookThatBorrowsKubespraysVariables(t *testing.T) {
	c := discover(t, "-- group_vars/all.yml --\nkube_pods_subnet: 10.32.0.0/16\nkube_network_plugin: flannel\nkube_network_node_prefix: 24\n"+
		"-- roles/a/templates/kubeadm.j2 --\n"+kubeadmHead+"controllerManager:\n  extraArgs:\n  - {name: node-cidr-mask-size, value: '{{ kube_network_node_prefix }}'}\n")
	assert.Empty(t, plan.Check(c))
}

func TestOnlyAFileThatMaySetARangeIsNamed(t *testing.T) {
	c, err := manifest.ReadFS(fstest.MapFS{
		"pool.yaml":   {Data: []byte(poolHead + "spec: {addresses: [192.0.2.16/28]}")},
		"main.tf":     {Data: []byte(`pod_cidr = "${x}"`)},
		"policy.yaml": {Data: []byte("allow: ${POD_CIDR}")},
		"alerts.yaml": {Data: []byte("alert: SlowClusterNetwork")},
	})
	require.NoError(t, err)
	assert.Equal(t, []plan.Source{{File: "main.tf", Line: 1}}, plan.Unchecked(c)[0].Sources)
}

func TestARepeatInATemplateWithNoBlockIsAnError(t *testing.T) {
	_, err := manifest.Read(manifest.File{Name: "a.j2", Discovered: true, Data: []byte("cluster-cidr: 10.32.0.0/16\ncluster-cidr: 10.33.0.0/16\ntoken: '{{ a }}'")})
	require.ErrorIs(t, err, manifest.ErrSyntax)
}

func TestANamedTemplate(t *testing.T) {
	c := read(t, "cluster-cidr: 10.32.0.0/16\n{% if a %}\nb: c\n{% endif %}")
	assert.Equal(t, statedPods+" "+k3sServices, networks(c))
	assert.Equal(t, plan.GapTemplate, problems(c))
	require.NoError(t, plan.Verify(c))

	for _, text := range []string{"a: b\n{{- if .Values.a }}\nc: d\n", "a: b\n{{- if .Values.a }}\nc: d\n{{- end }}"} {
		_, err := manifest.Read(manifest.File{Name: "a.yaml", Data: []byte(text)})
		require.ErrorIs(t, err, manifest.ErrSyntax)
		assert.Contains(t, err.Error(), "helm template")
	}
}

func TestAKnownPlaybooksTemplatesAreNotTheClustersConfig(t *testing.T) {
	const pool = poolHead + "spec:\n  addresses: [192.0.2.16/28]\n  autoAssign: {{ a }}-\n"
	checkPartials(t, []partial{
		{"Kubespray", "-- k/roles/kubespray_defaults/a.yml --\n-- k/roles/lb/templates/a.j2 --\n" + pool, "", "0?"},
		{"a role beside it", "-- k/roles/kubespray_defaults/a.yml --\n-- roles/lb/templates/a.j2 --\n" + pool, statedPool, ""},
	})
}

// Each line of each healthy cluster, with the lines below it, is put in a conditional in turn,
// and then has an expression in place of those lines.
func TestABlockGivesNoFalseFindingAndHidesNoRange(t *testing.T) {
	depth := func(line string) int {
		content := strings.TrimLeft(line, " ")
		return 2*(len(line)-len(content)) + map[bool]int{true: 1}[strings.HasPrefix(content, "- ")]
	}
	faults := func(c plan.Cluster) []plan.Finding {
		return slices.DeleteFunc(plan.Check(c), func(f plan.Finding) bool { return f.Severity == plan.SeverityInfo })
	}
	for path, text := range fixtures(t, "stock") {
		whole, lines := discover(t, text), strings.Split(text, "\n")
		known := codes(faults(whole))
		for i, line := range lines {
			if i < slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, "-- ") }) || strings.HasPrefix(line, "--") || line == "" {
				continue
			}
			end := i + 1
			for end < len(lines) && depth(lines[end]) > depth(line) && !strings.HasPrefix(lines[end], "--") {
				end++
			}
			changed := slices.Clone(lines)
			changed[i], changed[end-1] = "{% if a %}"+changed[i], changed[end-1]+"{% endif %}"
			if i == end-1 {
				changed[i] = "{% if a %}" + changed[i]
			}
			variants := [][]string{changed}
			if end > i+1 && strings.HasSuffix(line, ":") {
				variants = append(variants, slices.Concat(lines[:i+1], []string{"{{ a | to_yaml }}"}, lines[end:]))
			}
			for v, variant := range variants {
				c := discover(t, strings.Join(variant, "\n"))
				for _, f := range faults(c) {
					if v == 1 && f.Code == plan.CodeFamilyMismatch && strings.Contains(path, "canal") {
						continue // Without its DaemonSet, Canal is known by its ConfigMap, which does lack IPv6.
					}
					assert.Contains(t, known, f.Code, "%s:%d, variant %d: %s", path, i+1, v, f)
				}
				for _, n := range whole.Networks {
					isKept := slices.ContainsFunc(c.Networks, func(m plan.Network) bool { return m.Range == n.Range })
					if !isKept && !n.Default && n.Role != plan.RoleNode {
						assert.Error(t, plan.Verify(c), "%s:%d, variant %d, hides %s", path, i+1, v, n.Range)
					}
				}
			}
		}
	}
}
