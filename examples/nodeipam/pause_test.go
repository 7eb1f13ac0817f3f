//go:build unix

package main

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"
)

// This is the one test in which a lease runs out by itself.
func TestPausedLeaderWakesAfterTheTakeover(t *testing.T) {
	s := newScene(t)
	pools := lowest(t, "10.1.0.0/24")
	link := s.newLink()
	link.lose(watch.Added, "a")
	old := s.startVia(link, pools, "--leader-elect-lease-duration=17s", "--leader-elect-renew-deadline=15s").awaitLead()
	require.NoError(t, old.cmd.Process.Signal(syscall.SIGSTOP))
	successor := s.start(pools).awaitLead()

	// The old leader will see b first, and take the only block to be free.
	s.create("a", "10.1.0.0/24")
	s.waits(s.create("b"))
	require.NoError(t, old.cmd.Process.Signal(syscall.SIGCONT))
	require.Equal(t, 1, old.exitCode())
	require.Contains(t, old.log(), "leader election lost")
	require.Zero(t, link.writes.Load())
	s.finish(successor)
}
