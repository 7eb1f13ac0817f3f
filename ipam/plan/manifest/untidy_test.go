package manifest_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// A form is another way to write the same file.
type form struct {
	name       string
	keepsLines bool
	write      func(text string) string
}

func forms() []form {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	return []form{
		{"as it is", true, func(text string) string { return text }},
		{"BOM", true, func(text string) string { return "\ufeff" + text }},
		{"CRLF", true, crlf},
		{"CR", false, func(text string) string { return strings.ReplaceAll(text, "\n", "\r") }},
		{"PowerShell", true, func(text string) string { return toUTF16("\ufeff"+crlf(text), binary.LittleEndian) }},
		{"big-endian", true, func(text string) string { return toUTF16("\ufeff"+text, binary.BigEndian) }},
		{"empty documents", false, func(text string) string {
			return "%YAML 1.2\n---\n# nothing\n---\n---\nnull\n---\n" + text + "\n...\n---\n{}\n---"
		}},
		{"JSON", false, func(text string) string { return asJSON(text, "", "") }},
		{"JSON with tabs and markers", false, func(text string) string { return asJSON(text, "\t", "\n---\n") }},
		{"JSON with escaped slashes", false, func(text string) string { return strings.ReplaceAll(asJSON(text, " ", "\n"), "/", `\/`) }},
		{"merge keys", false, func(text string) string {
			return "x-base: &base " + strings.ReplaceAll(asJSON(text, "", "\x00"), "\x00", "\n<<: *base\n---\nx-base: &base ") + "{}"
		}},
	}
}

func toUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

// asJSON rewrites each document, and puts end after it.
func asJSON(text, indent, end string) string {
	var out bytes.Buffer
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc any
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return out.String()
		} else if err != nil {
			panic(err)
		}
		encoder := json.NewEncoder(&out)
		encoder.SetIndent("", indent)
		if err := encoder.Encode(doc); err != nil {
			panic(err)
		}
		out.Truncate(out.Len() - len("\n"))
		out.WriteString(end)
	}
}

func TestUntidyFormsEqualTheCleanFile(t *testing.T) {
	for path, text := range fixtures(t, "*") {
		clean := read(t, text)
		for _, form := range forms() {
			files := split(text)
			for i, file := range files {
				files[i].Data = []byte(form.write(string(file.Data)))
				if form.name == "merge keys" { // Docker takes none in its .json file.
					files[i].Name = strings.Replace(file.Name, ".json", ".yaml", 1)
				}
			}
			got, err := manifest.Read(files...)
			require.NoError(t, err, "%s as %s", path, form.name)
			if form.keepsLines {
				assert.Equal(t, clean, got, "%s as %s", path, form.name)
			} else {
				assert.Equal(t, withoutPlaces(clean), withoutPlaces(got), "%s as %s", path, form.name)
			}
		}
	}
}

func TestStringsAndListsStandForEachOther(t *testing.T) {
	for template, refused := range map[string]string{
		"cluster-cidr: %s": "",
		"ipam: {operator: {clusterPoolIPv4PodCIDRList: %s}}":                                                   "",
		node("n", "podCIDRs: %s"):                                                                              "string",
		node("n", "podCIDR: %s"):                                                                               "list",
		"cluster: {network: {podSubnets: %s}}":                                                                 "string",
		proxyConfig("ipvs: {excludeCIDRs: %s}"):                                                                "string",
		object("metallb.io/v1beta1", "IPAddressPool", "p", "spec: {addresses: %s}"):                            "string",
		object("networking.k8s.io/v1", "ServiceCIDR", "s", "spec: {cidrs: %s}"):                                "string",
		object("cluster.x-k8s.io/v1beta2", "Cluster", "c", "spec: {clusterNetwork: {pods: {cidrBlocks: %s}}}"): "string",
		object("cilium.io/v2alpha1", "CiliumPodIPPool", "p", "spec: {ipv4: {cidrs: %s}}"):                      "string",
		`{"bip": %s}`:                          "list",
		`{"Network": %s}`:                      "list",
		proxyConfig("clusterCIDR: %s"):         "list",
		kubeadm("networking: {podSubnet: %s}"): "list",
		object("v1", "ConfigMap", "kubevip", "data: {cidr-global: %s}"):                 "list",
		object("kind.x-k8s.io/v1alpha4", "Cluster", "k", "networking: {podSubnet: %s}"): "list",
		object("projectcalico.org/v3", "IPPool", "p", "spec: {cidr: %s}"):               "list",
	} {
		values := map[string]string{"string": `"10.32.0.0/16"`, "list": `["10.32.0.0/16"]`}
		var readings []plan.Cluster
		for form, value := range values {
			c := read(t, fmt.Sprintf(template, value))
			if form != refused {
				assert.Empty(t, c.Findings, template)
			} else if assert.Equal(t, "refused-value", codes(c.Findings), template) {
				assert.Empty(t, read(t, fmt.Sprintf(template, strings.TrimPrefix(c.Findings[0].Fix, "write "))).Findings, template)
			}
			assert.Contains(t, networks(c)+settings(t, c), "10.32.0.0/16", template)
			c.Findings = nil
			readings = append(readings, withoutPlaces(c))
		}
		assert.Equal(t, readings[0], readings[1], template)
	}
}

func TestQuotedBooleansAndNumbersAreRefused(t *testing.T) {
	for template, right := range map[string]string{
		proxyConfig("ipvs: {strictARP: %s}"):                                                       "yes",
		proxyConfig("featureGates: {A: %s}"):                                                       "false",
		proxyConfig("conntrack: {min: %s}"):                                                        "7",
		"{kind: KubeletConfiguration, maxPods: %s}":                                                "110",
		object("projectcalico.org/v3", "IPPool", "p", "spec: {cidr: 10.32.0.0/16, disabled: %s}"):  "true",
		object("projectcalico.org/v3", "IPPool", "p", "spec: {cidr: 10.32.0.0/16, blockSize: %s}"): "26",
	} {
		assert.Empty(t, read(t, fmt.Sprintf(template, right)).Findings, template)
		assert.Equal(t, "refused-value", codes(read(t, fmt.Sprintf(template, "'"+right+"'")).Findings), template)
	}
}

// The verdicts are those of kube-apiserver 1.34.3, through kubectl.
func TestTheAPIServerTakesOnlyStrings(t *testing.T) {
	for _, template := range []string{
		pod("name: kube-vip, env: [{name: x, value: %s}]"),
		pod("name: kube-vip, args: [manager, %s]"),
		object("v1", "ConfigMap", "kubevip", "data: {cidr-global: 192.0.2.0/28, x: %s}"),
	} {
		for _, value := range strings.Fields("true yes y on 5 1.5 1e3 0x10 1_000") {
			assert.Equal(t, "refused-value", codes(read(t, fmt.Sprintf(template, value)).Findings), template+value)
			assert.Empty(t, read(t, fmt.Sprintf(template, "'"+value+"'")).Findings, template+value)
		}
		for _, value := range strings.Fields("2020-01-01 12:30 1.2.3") {
			assert.Empty(t, read(t, fmt.Sprintf(template, value)).Findings, template+value)
		}
		assert.Equal(t, "put it in quotes", read(t, fmt.Sprintf(template, "4711")).Findings[0].Fix, "it may be a PIN")
	}
}

// The verdicts are those of the output of Kustomize 5.8.1.
func TestKustomizeQuotesSomeValues(t *testing.T) {
	const patch = "patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: kubevip}, data: {x: %s}}'}]"
	for _, c := range []struct{ base, kustomization, want string }{
		{`"false"`, fmt.Sprintf(patch, "true"), ""},
		{"plain", fmt.Sprintf(patch, "true"), "refused-value"},
		{"plain", fmt.Sprintf(patch, "on"), ""},
		{"on", "", ""},
		{"true", "", "refused-value"},
		{"true", "configMapGenerator: [{name: kubevip, behavior: merge, literals: [a=b]}]", ""},
	} {
		got := read(t, "-- kustomization.yaml --\nresources: [c.yaml]\n"+c.kustomization+"\n-- c.yaml --\n"+
			object("v1", "ConfigMap", "kubevip", "data: {cidr-global: 192.0.2.0/28, x: "+c.base+"}"))
		assert.Equal(t, c.want, codes(got.Findings), c)
		assert.Empty(t, got.Gaps, c)
	}
}

func TestKubeProxyReplacementInAnotherCase(t *testing.T) {
	for _, text := range []string{"kubeProxyReplacement: Strict", "kubeProxyReplacement: 'TRUE'", configMap("cilium-config", "kube-proxy-replacement", "True")} {
		c := read(t, text)
		assert.True(t, c.ProxyDisabled, text)
		assert.Equal(t, "refused-value?", codes(c.Findings), text)
	}
	assert.Empty(t, read(t, "kubeProxyReplacement: True").Findings, "YAML makes that a boolean")
	assert.Equal(t, "refused-value?", codes(read(t, "KubeProxyReplacement: true").Findings))
}

func TestPlaceholdersAreNotJudgedAndGetNoDefault(t *testing.T) {
	for _, value := range []string{"${CIDR}", "$CIDR", "{{ cidr }}", `"{{ .Net }}/16"`, "<your range>", "__CIDR__", "POD_CIDR", `"@CIDR@"`, `"%CIDR%"`} {
		c := read(t, "cluster-cidr: 10.32.0.0/16\nservice-cidr: "+value)
		assert.Equal(t, "pod=10.32.0.0/16", networks(c), value)
		assert.Equal(t, "unresolved-value", problems(c), value)
		assert.Empty(t, plan.Check(c), value)
	}
}
