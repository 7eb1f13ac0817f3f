package manifest_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan/manifest"
)

func mapFS(text string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, f := range split(text) {
		files[f.Name] = &fstest.MapFile{Data: f.Data}
	}
	return files
}

// load reads one cluster, by default from all of the files.
func load(t *testing.T, text string, o manifest.Options) *manifest.Input {
	t.Helper()
	if o.Paths == nil {
		o.Paths = []string{"."}
	}
	inputs, err := manifest.Load(mapFS(text), o)
	require.NoError(t, err)
	require.Len(t, inputs, 1)
	return inputs[0]
}
