package manifest_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

func FuzzRead(f *testing.F) {
	for _, text := range fixtures(f, "*") {
		files := split(text)
		for _, file := range files {
			f.Add(files[0].Data, file.Data)
		}
	}
	f.Add([]byte("a: &a [*a]"), []byte(`[{"op": "add", "path": "/cluster/proxy/mode", "value": "ipvs"}]{"bip": "10.0.0.1\/24"}`))
	f.Add([]byte(poolPatch), []byte("resources: [a, .]\npatches: [{path: a}, {target: {name: edge}, patch: '[{op: add, path: /spec/addresses/0, value: 10.0.0.0/8}]'}]"))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		first, second := manifest.File{Name: "a", Data: bytes.Clone(a)}, manifest.File{Name: "kustomization.yaml", Data: b, Discovered: true}
		c, err := manifest.Read(first, second)
		require.True(t, bytes.Equal(a, first.Data), "the input is left alone")
		require.True(t, err == nil || errors.Is(err, manifest.ErrSyntax) || errors.Is(err, manifest.ErrLimit) || errors.Is(err, manifest.ErrUnrecognized))
		again, _ := manifest.Read(second, first)
		require.Equal(t, c, again)
		for _, n := range c.Networks {
			require.True(t, n.Range.IsValid(), n)
			require.Contains(t, c.Files, n.Source.File)
			require.Positive(t, n.Source.Line, n)
		}
		for _, finding := range plan.Check(c) {
			require.False(t, strings.ContainsFunc(finding.Message+finding.Fix, unicode.IsControl), "%q", finding)
		}
	})
}
