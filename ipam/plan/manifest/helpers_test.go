package manifest_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// split cuts text into files at lines of the form "-- name --". Text with no
// such line is one file.
func split(text string) []manifest.File {
	var files []manifest.File
	for line := range strings.Lines(text) {
		if name, ok := strings.CutPrefix(line, "-- "); ok {
			files = append(files, manifest.File{Name: strings.TrimSuffix(name, " --\n")})
		} else if len(files) > 0 {
			files[len(files)-1].Data = append(files[len(files)-1].Data, line...)
		}
	}
	if files == nil {
		return []manifest.File{{Name: "f.yaml", Data: []byte(text)}}
	}
	return files
}

// read reads the files in text, and checks that their order does not matter.
func read(t *testing.T, text string) plan.Cluster {
	t.Helper()
	files := split(text)
	c, err := manifest.Read(files...)
	require.NoError(t, err)
	slices.Reverse(files)
	reversed, err := manifest.Read(files...)
	require.NoError(t, err)
	require.Equal(t, c, reversed)
	return c
}

// brief writes a network as "role=range", its block length and its marks.
func brief(n plan.Network) string {
	text := fmt.Sprintf("%s=%s", n.Role, n.Range)
	if n.Bits != 0 {
		text += fmt.Sprintf("x%d", n.Bits)
	}
	marks := []string{"default", "draining", "advertised", "ipvs", "tentative", "on demand"}
	for i, set := range []bool{n.Default, n.Draining, n.Advertised, n.VirtualServer, n.Tentative, n.OnDemand} {
		if set {
			text += "," + marks[i]
		}
	}
	return text
}

func networks(c plan.Cluster) string {
	var all []string
	for _, n := range c.Networks {
		all = append(all, brief(n))
	}
	return strings.Join(all, " ")
}

// settings writes the rest of the model as JSON without quotes, braces around
// the whole, or places.
func settings(t *testing.T, c plan.Cluster) string {
	t.Helper()
	resolved := c.Resolved()
	c = withoutPlaces(c)
	if c.IPv4Bits, c.IPv6Bits = resolved.IPv4Bits, resolved.IPv6Bits; resolved.Proxy != nil {
		c.Proxy = resolved.Proxy
	}
	c.Networks, c.Findings, c.Gaps, c.CNI = nil, nil, nil, plan.Plugin{}
	data, err := json.Marshal(c)
	require.NoError(t, err)
	return strings.ReplaceAll(string(data[1:len(data)-1]), `"`, "")
}

func withoutPlaces(c plan.Cluster) plan.Cluster {
	c.Sources, c.Files, c.ProxyFields = nil, nil, nil
	c.Running, c.ControllerManagerIPAM = nil, nil // running_test.go is about these
	// These show in the findings, and in the defaults.
	c.AllocatorFlags, c.ProxyInstaller, c.DefaultPools, c.NodeFamilies = plan.AllocatorFlags{}, "", nil, nil
	c.Networks, c.Nodes, c.Bootstrap = slices.Clone(c.Networks), slices.Clone(c.Nodes), slices.Clone(c.Bootstrap)
	for i := range c.Networks {
		c.Networks[i].Source = plan.Source{}
	}
	for i := range c.Nodes {
		c.Nodes[i].Source = plan.Source{}
	}
	for i := range c.Bootstrap {
		c.Bootstrap[i].Source = plan.Source{}
	}
	c.Held = slices.Clone(c.Held)
	for i := range c.Held {
		c.Held[i].Source = plan.Source{}
	}
	c.ExternalIPs = slices.Clone(c.ExternalIPs)
	for i := range c.ExternalIPs {
		c.ExternalIPs[i].Source = plan.Source{}
	}
	return c
}

// codes lists findings by code, with "?" after a warning's.
func codes(findings []plan.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Code+map[plan.Severity]string{plan.SeverityWarning: "?"}[f.Severity])
	}
	return strings.Join(all, " ")
}

// problems lists what reading put in c: its gaps, and then its findings as by codes.
func problems(c plan.Cluster) string {
	var all []string
	for _, g := range c.Gaps {
		all = append(all, g.Check)
	}
	return strings.TrimSpace(strings.Join(append(all, codes(c.Findings)), " "))
}

// disagreements is problems, with what only Check finds between the settings of two tools.
func disagreements(c plan.Cluster) string {
	read, across := c.Findings, []string{plan.CodeContradiction, plan.CodeFlagConflict, plan.CodePodRangeMismatch, plan.CodeFamilyMismatch, plan.CodeBootstrapDeadlock}
	c.Findings = nil
	c.Findings = slices.Concat(read, slices.DeleteFunc(plan.Check(c), func(f plan.Finding) bool { return !slices.Contains(across, f.Code) }))
	return problems(c)
}

func errorsOf(c plan.Cluster) []plan.Finding {
	return slices.DeleteFunc(plan.Check(c), func(f plan.Finding) bool { return f.Severity != plan.SeverityError })
}

// A reading is some files and all that Read is to make of them.
type reading struct{ name, files, networks, settings, findings string }

func checkReadings(t *testing.T, readings []reading) {
	t.Helper()
	for _, want := range readings {
		t.Run(want.name, func(t *testing.T) {
			c := read(t, want.files)
			assert.Equal(t, want.networks, networks(c))
			assert.Equal(t, want.settings, settings(t, c))
			assert.Equal(t, want.findings, disagreements(c), "%v", plan.Check(c))
			for _, f := range c.Findings {
				assert.NotEmpty(t, f.Fix)
				assert.Positive(t, f.Sources[0].Line)
			}
		})
	}
}

// object returns a document with the given fields, which are in flow style.
func object(apiVersion, kind, name, fields string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %q}, %s}\n", apiVersion, kind, name, fields)
}

func kubeadm(fields string) string {
	return "---\n{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, " + fields + "}\n"
}

func proxyConfig(fields string) string {
	return "---\n{apiVersion: kubeproxy.config.k8s.io/v1alpha1, kind: KubeProxyConfiguration, " + fields + "}\n"
}

func pod(container string) string {
	return object("v1", "Pod", "p", "spec: {containers: [{"+container+"}]}")
}

func daemonSet(name, podFields, container string) string {
	return object("apps/v1", "DaemonSet", name, "spec: {template: {spec: {containers: [{"+container+"}], "+podFields+"}}}")
}

// component returns a static pod that runs program with the flags.
func component(program string, flags ...string) string {
	command, _ := json.Marshal(append([]string{program}, flags...))
	return pod(fmt.Sprintf("image: example.test/%s, command: %s", program, command))
}

func configMap(name, key, text string) string {
	return object("v1", "ConfigMap", name, fmt.Sprintf("data: {%s: %q}", key, text))
}

func node(name, spec string) string { return object("v1", "Node", name, "spec: {"+spec+"}") }
