//go:build linux || darwin

package main

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFIFOIsNotOpened(t *testing.T) {
	inFolder(t, map[string]string{"k3s.yaml": faultyConfig})
	require.NoError(t, syscall.Mkfifo("pipe.yaml", 0o600))
	r := cidrplan("check .", "")
	assert.Equal(t, exitProblems, r.code)
	assert.Contains(t, r.stdout, "pipe.yaml: not a regular file")
}
