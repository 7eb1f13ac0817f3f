package manifest_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan/manifest"
)

func ExampleFile_Expand() {
	f := manifest.File{Name: "config.yaml", Data: []byte("cluster-cidr: ${PODS}\nservice-cidr: ${SERVICES}\n")}
	c, _ := manifest.Read(f.Expand(map[string]string{"PODS": "10.32.0.0/16"}))
	fmt.Println(c.Networks[0].Role, c.Networks[0].Range)
	fmt.Println(c.Gaps[0].Sources[0], c.Gaps[0].Check)
	// Output:
	// pod 10.32.0.0/16
	// config.yaml:2 unresolved-value
}

func TestExpand(t *testing.T) {
	vars := map[string]string{"A": "a$1", "EMPTY": "", "": "x"}
	for text, want := range map[string]string{
		"${A}-${A}/${EMPTY}":                       "a$1-a$1/",
		"${A:=d} ${A:-d} ${A=d} ${A-d}":            "a$1 a$1 a$1 a$1",
		"${EMPTY:=10.0.0.0/8} ${EMPTY:-d}":         "10.0.0.0/8 d",
		"${B} ${B:=d} ${AB} ${A:0:1} ${}":          "${B} ${B:=d} ${AB} ${A:0:1} ${}",
		"$A $(A) $${A} $$${A}":                     "$A $(A) $${A} $$a$1",
		toUTF16("\ufeff${A}", binary.LittleEndian): "a$1",
	} {
		f := manifest.File{Data: []byte(text)}
		assert.Equal(t, want, string(f.Expand(vars).Data))
		assert.Equal(t, text, string(f.Data))
	}
}

func TestDiscoveredFiles(t *testing.T) {
	const kubeadm = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
	for _, c := range []struct{ name, text, want string }{
		{"nginx.conf", "server {\n  listen: 80: x;\n} # podSubnet: here", "skipped"},
		{"app.service.conf", "[Unit]\nAfter=x\n", "skipped"},
		{"k3s.conf", "# a: b\n[Service]\nExecStart=k3s server --cluster-cidr=10.32.0.0/16\n", "skipped"},
		{"renovate.json", "{\n// kind: Node\n\"a\": 1}", "skipped"},
		{"tsconfig.json", "{\"a\": 1, // b\n\"c\": {]}", "skipped"},
		{"deep.json", strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "skipped"},
		{"db.yaml", "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\nspec: [\n", "skipped"},
		{"app.yaml", "kind: Deployment\nkind: Service\n# podCIDR: x", "skipped"},
		{"templates/a.yaml", "{{- if .Values.a }}\napiVersion: v1\nkind: Service\n---\nkind: ConfigMap\n{{- end }}", "skipped"},

		{"templates/a.yaml", "kind: Service\n{{- with .Values.ips }}\nexternalIPs: {{ . }}\n{{- end }}", "skipped"},
		{"values.schema.json", `{"type": "object", "properties": {"hubble": {"type": "object"}, "ipv4NativeRoutingCIDR": {"type": "string"}}}`, "skipped"},

		{"a.yaml.j2", "token: \"{{ t }}\"\ncluster-cidr: 10.32.0.0/16\n", "read"},
		{"a.tftpl", "token: ${t}\ncluster-cidr: 10.32.0.0/16\n", "read"},

		{"a.yaml", kubeadm + "networking: [\n", "error"},
		{"a.yaml", kubeadm + "token: ${TOKEN}\nnote: \"{{ x }}\"\na: b: c\n", "error"},
		{"a.yaml", "cluster:\n  network:\n    podSubnets: [\n", "error"},
		{"a.yaml", "kind: Pod\nargs:\n- --cluster-cidr=10.32.0.0/16\nb: c: d", "error"},
		{"a.yaml", "kind: Service\nspec:\n  externalIPs: [192.0.2.1\n", "error"},
		{"a/kustomization.yaml", "patches:\n- target: {kind: IPAddressPool}\n  path: [\n", "error"},
		{"a.yaml", "cluster-cidr:10.32.0.0/16", "error"},
		{"a.json", "$ kubectl get nodes\n{\"kind\":\"Node\"}", "error"},
		{"a.yaml", "error: You must be logged in to the server", "error"},
		{"a.yaml", "apiVersion: v1\nitems: []\nkind: List\nError from server (Forbidden): nodes is forbidden", "error"},
		{"a.json", `{"kind": "Status", "status": "Failure", "code": 401}`, "error"},
		{"a.json", `{"Network": "10.32.0.0/16"`, "error"},
		{"a.yaml", "just words", "skipped"},
		{"run.sh", "exec k3s --cluster-cidr=10.32.0.0/16", "skipped"},
		{"a.yaml", "cluster-init: true\n---\na: [\n", "error"},
		{"a.json", `{"items": [{"apiVersion": "v1", "kind": "Node", "metadata": {`, "error"},
		{"a.yaml", toUTF16("\ufeff"+kubeadm+"a: [", binary.LittleEndian), "error"},
	} {
		cluster, err := manifest.Read(manifest.File{Name: c.name, Data: []byte(c.text), Discovered: true})
		switch c.want {
		case "skipped":
			assert.Equal(t, manifest.ErrUnrecognized, err, c.text)
			assert.Zero(t, cluster, c.text)
		case "read":
			require.NoError(t, err, c.text)
			assert.Contains(t, networks(cluster), "pod=10.32.0.0/16", c.text)
		case "error":
			require.ErrorIs(t, err, manifest.ErrSyntax, c.text)
			assert.NotContains(t, err.Error(), "template", c.text)
		}
	}
}

func TestRepeatedKeys(t *testing.T) {
	const node = "apiVersion: v1\nkind: Node\nmetadata: {name: a}\n"
	for text, line := range map[string]int{
		node + "spec:\n  podCIDR: 10.32.0.0/24\n  podCIDR: 10.32.1.0/24\n":                            6,
		node + "spec: {podCIDR: 10.32.0.0/24}\nspec: {}\n":                                            5,
		"kind: Node\nmetadata: {name: a}\nkind: Secret\n":                                             3,
		"kind: List\nitems: [{kind: Node}]\nitems: []\n":                                              3,
		`{"kind": "List", "items": [{"kind": "Node", "spec": {},` + "\n" + `"spec": null}]}`:          2,
		"cluster-cidr: 10.32.0.0/16\ncluster-cidr: 10.33.0.0/16\n":                                    2,
		"cluster: {network: {podSubnets: [10.32.0.0/16]}}\ncluster: {}\n":                             2,
		"kind: ConfigMap\ndata:\n  ClusterConfiguration: |\n    networking: {}\n    networking: {}\n": 5,

		"kind: List\nitems:\n- {kind: Node}\n- {kind: ConfigMap, data: {app: \"kind: a\\nkind: b\"}}": 0,
		node + "---\napp: {web: {ipam: 1, ipam: 2}}\n":                                                0,
		node + "notes: a\nnotes: b\n":                                                                 0,
		"cluster-cidr: 10.32.0.0/16\ncluster-cidr: 10.32.0.0/16\n":                                    0,
	} {
		_, err := manifest.Read(split(text)...)
		var repeat *manifest.Error
		if line == 0 {
			require.NoError(t, err, text)
		} else if assert.ErrorAs(t, err, &repeat, text) {
			assert.Equal(t, line, repeat.Source.Line, text)
			assert.Contains(t, repeat.Reason, "is also on line", text)
		}
	}
}

func TestValuesThatNeedNoFillingIn(t *testing.T) {
	apiServer := func(address, from string) string {
		return pod("image: k/kube-apiserver, args: ['--advertise-address=" + address + "'], env: [{name: IP, valueFrom: {" + from + ": {}}}, {name: NET, value: '192.0.2'}]")
	}
	endpoint := func(url string) string { return "cluster: {controlPlane: {endpoint: '" + url + "'}}" }
	for text, want := range map[string]string{
		apiServer("$(IP)", "fieldRef"):          "",
		apiServer("[${IP}]", "fieldRef"):        "",
		apiServer("$(NET).7", "fieldRef"):       "",
		apiServer("$(IP)", "configMapKeyRef"):   "unresolved-value",
		apiServer("$(IP),$(OTHER)", "fieldRef"): "unresolved-value",

		endpoint("https://api.${ZONE}:6443"):          "",
		endpoint("https://{{ name }}.example.test"):   "",
		endpoint("https://${name}.${domainName}:443"): "",
		endpoint("https://${VIP}:6443"):               "unresolved-value",
		endpoint("https://192.0.2.${N}:6443"):         "unresolved-value",
		endpoint("https://[fd00::${N}]:6443"):         "unresolved-value",
	} {
		assert.Equal(t, want, problems(read(t, text)), text)
	}
	assert.Contains(t, networks(read(t, apiServer("$(NET).7", "fieldRef"))), "node=192.0.2.7/32")
}

func TestK3sKeysUnderAnyVariable(t *testing.T) {
	for _, vars := range []string{
		"k3s: {cluster-cidr: 10.32.0.0/16}", "k3s: {server: {config: {cluster-cidr: 10.32.0.0/16}}}",
		"rke2_server_options: ['cluster-cidr: 10.32.0.0/16']",
	} {
		assert.Contains(t, networks(read(t, groupVars+vars)), "pod=10.32.0.0/16", vars)
	}
}

func TestABrokenFileOfEachToolIsAnError(t *testing.T) {
	for _, key := range []string{"podCidr", "ipv4NativeRoutingCIDR", "cniVersion", "kube_pods_subnet_ipv6", "metallb_config"} {
		_, err := manifest.Read(manifest.File{Name: "a.yaml", Data: []byte(key + ": [\n"), Discovered: true})
		require.ErrorIs(t, err, manifest.ErrSyntax, key)
	}
}

// Each document that is read alone is broken in turn.
func TestABrokenDocumentOfEachFormatIsAnError(t *testing.T) {
	texts := []string{
		`{"Network": "10.32.0.0/16", "Backend": {}}`, `{"log-driver": "local"}`, "pools: [{name: a, ranges: [10.32.0.0/16]}]", "ipam: {mode: kubernetes}",
		`{"networks": [{"role": "pod", "range": "10.32.0.0/16"}]}`, "node-ip: 192.0.2.1", "machine: {network: {}}", "ipAddressPools: [{addresses: [192.0.2.0/28]}]",
		"installation: {calicoNetwork: {}}", "env: {vip_arp: 'true'}", pod("image: example.test/kube-proxy"),
	}
	for _, fixture := range fixtures(t, "*") {
		for _, f := range split(fixture) {
			texts = append(texts, strings.Split(string(f.Data), "\n---\n")...)
		}
	}
	for _, text := range texts {
		if c, _ := manifest.Read(manifest.File{Name: "a.yaml", Data: []byte(text)}); len(c.Files) > 0 {
			c, err := manifest.Read(manifest.File{Name: "a.yaml", Data: []byte(text + "\n]"), Discovered: true})
			assert.True(t, errors.Is(err, manifest.ErrSyntax) || problems(c) == "unresolved-value", text)
		}
	}
}

func TestABrokenConfFileOfOursIsAnError(t *testing.T) {
	for _, text := range []string{"# a\n\nclusterCIDR: [", `{"cniVersion": "1.0.0",`} {
		_, err := manifest.Read(manifest.File{Name: "a.conf", Data: []byte(text), Discovered: true})
		require.ErrorIs(t, err, manifest.ErrSyntax, text)
	}
}

func TestAHostedControlPlaneIsAnotherClusters(t *testing.T) {
	apiServer := func(namespace, services string, hostNetwork bool) string {
		return fmt.Sprintf("---\n{kind: Pod, metadata: {namespace: %s}, spec: {hostNetwork: %t, containers: "+
			"[{name: kube-apiserver, args: [--service-cluster-ip-range=%s]}]}}\n", namespace, hostNetwork, services)
	}
	const node = "---\n{kind: Node, metadata: {name: a}}\n"
	tenant := apiServer("tenant", "10.32.0.0/16", false)
	for text, want := range map[string]string{
		tenant:        "service=10.32.0.0/16",
		tenant + node: "",
		tenant + apiServer("kube-system", "10.33.0.0/16", true):            "service=10.33.0.0/16",
		node + apiServer("openshift-kube-apiserver", "10.33.0.0/16", true): "service=10.33.0.0/16",
	} {
		c := read(t, text)
		assert.Equal(t, want, networks(c), text)
		assert.Empty(t, c.Findings, text)
	}
}

func TestJSONThatOnlyYAMLTakesIsRefused(t *testing.T) {
	for _, pair := range []string{`"Network": "10.32.0.0/16"`, `"bip": "10.32.0.1/16"`} {
		assert.Empty(t, read(t, "-- a.json --\n\n{"+pair+"}\r\n").Findings)
		for _, text := range []string{"{" + pair + ",}", "# a\n{" + pair + "}", "{" + pair + "} # a", pair} {
			assert.Equal(t, "refused-value", codes(read(t, "-- a.json --\n"+text).Findings), text)
		}
	}
}
