package manifest_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// A treeWriter makes up a chain of kustomizations. None has a remote resource.
type treeWriter struct {
	*rand.Rand
	files       map[string]string
	ranges      int
	unsupported bool // it used a feature that is not on the list
}

func (w *treeWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *treeWriter) cidr() string {
	w.ranges++
	return fmt.Sprintf("10.%d.%d.0/24", w.ranges/256, w.ranges%256)
}

func (w *treeWriter) file(dir, text string) string {
	name := fmt.Sprint("f", len(w.files), ".yaml")
	w.files[dir+"/"+name] = text
	return name
}

// A subject is an object of the base, and ways to change it.
type subject struct {
	apiVersion, kind, name, fields string
	merges, operations             []string
}

func (w *treeWriter) subjects() []subject {
	containers := func(items string) string { return "spec: {template: {spec: {containers: [" + items + "]}}}" }
	const container = "/spec/template/spec/containers/"
	op := func(op, path, value string) string {
		return fmt.Sprintf("- {op: %s, path: %s, value: %s}\n", op, path, value)
	}
	from := func(op, from, path string) string {
		return fmt.Sprintf("- {op: %s, from: %s, path: %s}\n", op, from, path)
	}
	return []subject{
		{"metallb.io/v1beta1", "IPAddressPool", "lan", "spec: {addresses: [" + w.cidr() + ", " + w.cidr() + "], spare: " + w.cidr() + "}",
			[]string{"spec: {addresses: [" + w.cidr() + "]}", "$patch: delete", "spec: {$patch: replace, addresses: [" + w.cidr() + "]}", "spec: {spare: null}"},
			[]string{
				op("add", "/spec/addresses/-", w.cidr()), op("add", "/spec/addresses/1", w.cidr()), op("replace", "/spec/addresses/1", w.cidr()),
				op("remove", "/spec/addresses/0", "0"), from("copy", "/spec/spare", "/spec/addresses/0"), from("move", "/spec/spare", "/spec/addresses/-"),
				op("test", "/metadata/name", "lan") + op("replace", "/spec/addresses", "["+w.cidr()+"]"), op("replace", "/metadata/name", "wan"), op("add", "/spec/a/b", "c"),
			}},
		{"projectcalico.org/v3", "IPPool", "pods", "spec: {cidr: " + w.cidr() + ", blockSize: 26}",
			[]string{"spec: {cidr: " + w.cidr() + "}", "spec: {blockSize: null, disabled: true}", "spec: {cidr: [a]}"},
			[]string{op("replace", "/spec/disabled", "true"), op("remove", "/spec/blockSize", "0")}},
		{"apps/v1", "DaemonSet", "proxy", containers("{name: side, image: example.test/side:v1.31.0}, {name: main, image: example.test/kube-proxy:v1.30.0, args: [--proxy-mode=ipvs]}"),
			[]string{
				containers("{name: main, args: [--proxy-mode=nftables]}"), containers("{name: main, $patch: delete}"), containers("{name: new, image: example.test/new}"),
				containers("{$patch: replace}, {name: main, image: example.test/kube-proxy:v1.29.0, args: [--ipvs-strict-arp]}"),
			},
			[]string{op("add", container+"1/args/-", "--cluster-cidr="+w.cidr()), op("add", container+"0/args", "[--proxy-mode=iptables]"), op("remove", container+"0", "0")}},
		{"apps/v1", "Deployment", "web", containers("{name: web, image: example.test/web, env: [{name: address, value: 192.0.2.1}, {name: vip_arp, value: 'true'}]}"),
			[]string{containers("{name: web, image: example.test/kube-vip}"), containers("{name: web, env: [{name: address, value: 192.0.2.2}]}"), "spec: {replicas: 2}"},
			[]string{op("replace", container+"0/env/0/value", "192.0.2.3"), op("replace", container+"0/name", "kube-vip")}},
		{"v1", "Service", "web", "spec: {type: ClusterIP}",
			[]string{"spec: {externalIPs: [192.0.2.7]}"}, []string{op("add", "/spec/externalIPs", "[192.0.2.8]")}},
		{"v1", "ConfigMap", "flannel", `data: {net-conf.json: '{"Network": "` + w.cidr() + `"}', cidr-global: ` + w.cidr() + "}",
			[]string{"data: {cidr-global: " + w.cidr() + "}", "data: {net-conf.json: null}"}, []string{op("add", "/data/cidr-dev", w.cidr())}},
	}
}

func (w *treeWriter) patch(dir, namespace string) (list, entry string) {
	subjects := w.subjects()
	s := subjects[w.IntN(len(subjects))]
	name := w.pick(s.name, s.name, s.name, s.name, s.name, "a-"+s.name)
	target := "target: {kind: " + s.kind + w.pick("", ", name: "+name, ", name: "+name, ", name: '.*"+s.name+"'", ", namespace: net", ", namespace: default",
		", version: v1", ", group: apps", ", labelSelector: tier=a", ", labelSelector: '!tier'", ", annotationSelector: note") + "}"
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s%s}\n%s", s.apiVersion, s.kind, name,
		w.pick(namespace, namespace, namespace, namespace, namespace, ", namespace: other"), w.pick(s.merges...))
	source := func(text string) string {
		if w.IntN(2) == 0 {
			return "path: " + w.file(dir, text)
		}
		return fmt.Sprintf("patch: %q", text)
	}
	switch w.IntN(6) {
	case 0:
		return "patchesStrategicMerge", w.file(dir, text)
	case 1:
		return "patches", "{" + source(text) + "}"
	case 2:
		return "patches", "{" + source(text) + ", " + target + "}"
	case 3:
		return "patchesJson6902", "{" + source(w.pick(s.operations...)) + ", target: {kind: " + s.kind + ", name: " + name + "}}"
	}
	return "patches", "{" + source(w.pick(s.operations...)) + ", " + target + "}"
}

// layer writes a kustomization or a component with a few features.
func (w *treeWriter) layer(dir, namespace, head string) {
	lists, scalars := map[string][]string{}, map[string]string{}
	for range w.IntN(4) {
		list, entry := "", ""
		switch n := w.IntN(20); {
		case n < 10:
			list, entry = w.patch(dir, namespace)
		case n < 14:
			key, value, _ := strings.Cut(w.pick("namePrefix:a-", "nameSuffix:-z", "namespace:net", "namespace:other", "commonLabels:{tier: a}",
				"labels:[{pairs: {tier: b}}]", "commonAnnotations:{note: a}"), ":")
			scalars[key] = value
		case n < 16:
			list, entry = "images", w.pick("{name: example.test/kube-proxy, newTag: v1.34.3}", "{name: example.test/web, newName: example.test/kube-vip}",
				"{name: example.test/kube-proxy, digest: 'sha256:00'}", "{name: kube-proxy, newTag: v1.20.0}")
		case n < 18:
			switch list, entry = "configMapGenerator", "literals: [cidr-global="+w.cidr()+"]"; w.IntN(3) {
			case 0:
				entry = "envs: [" + w.file(dir, "# a\ncidr-a="+w.cidr()) + "]"
			case 1:
				entry = "files: [net-conf.json=" + w.file(dir, `{"Network": "`+w.cidr()+`"}`) + "]"
			}
			entry = fmt.Sprintf("{name: flannel%s, behavior: %s, %s}", namespace, w.pick("merge", "merge", "replace"), entry)
		case n == 18 && !strings.HasSuffix(dir, "c") && scalars["components"] == "":
			w.layer(dir+"/c", namespace, "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nmetadata: {name: c}\n")
			scalars["components"] = "[c]"
		case w.IntN(2) == 0:
			w.unsupported, list = true, "replacements"
			entry = "{source: {kind: IPPool, fieldPath: spec.cidr}, targets: [{select: {kind: IPAddressPool}, fieldPaths: [spec.addresses.0]}]}"
		default:
			w.unsupported, list = true, "transformers"
			entry = w.file(dir, "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t"+fmt.Sprint(len(w.files))+"}\ntarget: {kind: IPPool}\npatch: '[{\"op\": \"add\", \"path\": \"/spec/blockSize\", \"value\": 24}]'")
		}
		if list != "" {
			lists[list] = append(lists[list], entry)
		}
	}
	var lines []string
	for key, entries := range lists {
		scalars[key] = "[" + strings.Join(entries, ", ") + "]"
	}
	for key, value := range scalars {
		lines = append(lines, key+": "+value)
	}
	slices.Sort(lines)
	w.files[dir+"/kustomization.yaml"] = head + strings.Join(lines, "\n")
}

func writeTree(seed uint64) *treeWriter {
	w := &treeWriter{Rand: rand.New(rand.NewPCG(seed, 0)), files: map[string]string{}}
	namespace, base := w.pick("", ", namespace: net"), ""
	for _, s := range w.subjects() {
		base += fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s%s}\n%s\n", s.apiVersion, s.kind, s.name, namespace, s.fields)
	}
	w.layer("base", namespace, "resources: ["+w.file("base", base)+"]\n")
	w.layer("dev", namespace, "resources: [../base]\n")
	w.layer("top", namespace, "resources: [../dev]\n")
	return w
}

// content returns what c says, whatever the order of the objects.
func content(t *testing.T, c plan.Cluster) string {
	var lines []string
	for _, n := range c.Networks {
		lines = append(lines, n.Name+" "+brief(n))
	}
	for _, f := range c.Findings {
		if f.Severity != plan.SeverityInfo {
			lines = append(lines, f.Code)
		}
	}
	slices.Sort(lines)
	c.Gaps = nil
	return strings.Join(append(lines, settings(t, c)), "\n")
}

// Each tree is read as Kustomize builds it, or has a gap. One that Kustomize builds with
// supported features alone has none.
func TestAgreesWithKustomize(t *testing.T) {
	program := os.Getenv("KUSTOMIZE")
	if program == "" {
		t.Skip("set KUSTOMIZE to the path of the kustomize program")
	}
	outcomes := map[string]int{}
	for seed := range uint64(300) {
		w, root := writeTree(seed), t.TempDir()
		var files []manifest.File
		var listing string
		for name, text := range w.files {
			require.NoError(t, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
			files, listing = append(files, manifest.File{Name: name, Data: []byte(text), Discovered: true}), listing+"\n-- "+name+" --\n"+text
		}
		got, err := manifest.Read(files...)
		require.NoError(t, err, listing)

		var stderr bytes.Buffer
		build := exec.CommandContext(t.Context(), program, "build", filepath.Join(root, "top"))
		build.Stderr = &stderr
		output, err := build.Output()
		switch {
		case err != nil:
			require.ErrorAs(t, err, new(*exec.ExitError))
			if !strings.Contains(stderr.String(), "Deployment.v1.apps") { // Nothing may be read of that one.
				assert.NotEmpty(t, got.Gaps, "seed %d: %s%s", seed, &stderr, listing)
			}
			outcomes["refused"]++
		case w.unsupported && len(got.Gaps) > 0:
			outcomes["gap"]++
		default:
			want, _ := manifest.Read(manifest.File{Name: "built", Data: output})
			assert.Empty(t, got.Gaps, "seed %d:%s", seed, listing)
			assert.Equal(t, content(t, want), content(t, got), "seed %d:%s", seed, listing)
			outcomes["compared"]++
		}
	}
	t.Log(outcomes)
	assert.Greater(t, outcomes["compared"], 120, "the generator makes too few trees that build")
}
