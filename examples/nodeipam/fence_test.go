package main

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// Each replica sees only one of two nodes, so two writers would give both the only block.
func TestTwoReplicasThatBothLead(t *testing.T) {
	for name, elected := range map[string]bool{"since the Lease was deleted": true, "with no election": false} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			args := []string{lowestPool(t, "10.1.0.0/24"), fmt.Sprint("--leader-elect=", elected)}
			oldProxy, newProxy := f.newProxy(), f.newProxy()
			oldProxy.hide("a")
			newProxy.hide("b")
			old := f.startVia(oldProxy, args...).awaitLeader()
			successor := f.startVia(newProxy, args...)
			if elected {
				oldProxy.blockLease()
				eventually(t, "no renewal is in flight", func() error { return equal(true, oldProxy.blocked.Load() > 0) })
				f.deleteLease(program)
			}
			successor.awaitLeader()

			f.create("a")
			f.requireCIDRs("a", "10.1.0.0/24")
			f.requireUnassigned(f.create("b")) // by the old leader, once it has taken over again
			require.Contains(t, old.log(), "Lease kube-system/nodeipam-fence has the holder")
			old.kill()
			f.requireNoLeak(successor)
		})
	}
}

func TestLeaderTakesOverAgainWhenItsFenceIsLost(t *testing.T) {
	f := newFixture(t)
	r := f.start(lowestPool(t, "10.1.0.0/23")).awaitLeader()
	f.deleteLease(fenceLease)
	f.create("a")
	f.requireCIDRs("a", "10.1.0.0/24")
	require.Contains(t, r.log(), "was deleted")

	f.restoreFence()
	f.create("b")
	f.requireCIDRs("b", "10.1.1.0/24")
	require.Contains(t, r.log(), "was edited or restored")
	require.Equal(t, 3, r.takeovers())
	f.requireNoLeak(r)
}

func TestNotReadyWhileNoReplicaCanGetTheLease(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	proxy.blockLease()
	r := f.launch(&rest.Config{Host: proxy.url}, lowestPool(t, "10.1.0.0/24"))
	eventually(t, "only the Lease is missing", func() error { return equal(http.StatusOK, r.probe("/readyz?exclude=leader")) })
	require.Equal(t, http.StatusInternalServerError, r.probe("/readyz"))
	proxy.leaseBlocked.Store(false)
	r.awaitReady()
}
