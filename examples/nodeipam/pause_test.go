//go:build unix

package main

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"
)

func TestPausedLeaderWakesAfterTheTakeover(t *testing.T) {
	t.Parallel() // it mostly waits
	f := newFixture(t)
	pools := lowestPool(t, "10.1.0.0/24")
	proxy := f.newProxy()
	proxy.dropEvents(watch.Added, "a")
	old := f.startVia(proxy, pools, "--leader-elect-lease-duration=17s", "--leader-elect-renew-deadline=15s").awaitLeader()
	require.NoError(t, old.cmd.Process.Signal(syscall.SIGSTOP))
	successor := f.start(pools).awaitLeader()

	// The old leader will see b first, and believe that the only block is free.
	f.create("a", "10.1.0.0/24")
	f.requireUnassigned(f.create("b"))
	require.NoError(t, old.cmd.Process.Signal(syscall.SIGCONT))
	require.Equal(t, 1, old.exitCode())
	require.Contains(t, old.log(), "leader election lost")
	require.Empty(t, f.get("b").Spec.PodCIDRs)
	f.requireNoLeak(successor)
}
