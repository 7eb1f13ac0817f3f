package election

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The package is meant to be copied, so it must build in a module that has nothing else of ours.
func TestCompilesAlone(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(".")))
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join("..", name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	goCommand := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	goCommand("mod", "edit", "-module=example.org/copy", "-droprequire=example.com/cidrplan", "-dropreplace=example.com/cidrplan")
	goCommand("build", ".")
	require.NotContains(t, goCommand("list", "-f", "{{.Imports}}"), "k8s.io/api/core/", "which has the Node type")
	require.NotContains(t, goCommand("list", "-deps"), "controller-runtime")
}
