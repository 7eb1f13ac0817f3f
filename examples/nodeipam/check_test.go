package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// check is `cidrplan check deploy`, with what the pattern matches cut from the files.
func check(t *testing.T, cut string, more ...manifest.File) (codes []string) {
	files, pattern, found := more, regexp.MustCompile(cut), false
	for _, name := range manifestFiles(t) {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		found = found || pattern.Match(data)
		files = append(files, manifest.File{Name: name, Data: pattern.ReplaceAll(data, nil)})
	}
	require.True(t, found, "nothing matches %s", cut)
	cluster, err := manifest.Read(files...)
	require.NoError(t, err)
	for _, finding := range plan.Check(cluster) {
		t.Log(finding.Message)
		codes = append(codes, finding.Code)
	}
	return codes
}

func TestManifestsPassTheCheck(t *testing.T) {
	// With no kube-proxy, nothing serves the API's Service address until the CNI runs.
	noProxy := manifest.File{Name: "k3s.yaml", Data: []byte("cluster-cidr: 10.244.0.0/16\ndisable-kube-proxy: true\n")}
	require.Empty(t, check(t, ""))
	require.Empty(t, check(t, "", noProxy))

	deadlock := []string{"bootstrap-deadlock"}
	require.Equal(t, deadlock, check(t, `.*hostNetwork: true\n`))
	require.Equal(t, deadlock, check(t, `.*- operator: Exists.*\n`))
	require.Equal(t, deadlock, check(t, `.*name: KUBERNETES_SERVICE_HOST\n.*\n.*status\.hostIP.*\n`, noProxy))
}
