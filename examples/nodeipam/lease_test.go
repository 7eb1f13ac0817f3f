package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestStandbyWaitsAfterTheLeaseIsDeleted(t *testing.T) {
	f := newFixture(t)
	pools := lowestPool(t, "10.1.0.0/24")
	oldProxy, newProxy := f.newProxy(), f.newProxy()
	// Each replica sees only one of two nodes, so two leaders would give both the only block.
	oldProxy.hide("a")
	newProxy.hide("b")
	old := f.startVia(oldProxy, pools).awaitLeader()
	successor := f.startVia(newProxy, pools)

	oldProxy.blockLease()
	eventually(t, "no renewal is in flight", func() error { return equal(true, oldProxy.blocked.Load() > 0) })
	f.deleteLease()
	eventually(t, "the standby has created the Lease", func() error { return equal(true, f.leaseHolder() != "") })
	f.awaitRenewals(4) // time enough to take over, if it did not wait
	f.create("a")
	f.create("b")
	f.requireCIDRs("b", "10.1.0.0/24") // from the old leader, which is still within its deadline
	f.awaitRenewals(4)
	require.Empty(t, f.get("a").Spec.PodCIDRs)
	require.Zero(t, newProxy.writes.Load())
	require.False(t, successor.isLeader())

	oldProxy.unblockLease()
	require.Equal(t, 1, old.exitCode()) // long before its nine minutes are up
	require.Contains(t, old.log(), "leader election lost: Lease kube-system/nodeipam was deleted")

	successor.terminate()
	require.NotEmpty(t, f.leaseHolder(), "a release would cut the wait short for the next replica")
}

func TestLeaderStopsWhenItSeesTheLeaseIsLost(t *testing.T) {
	patchLease := func(patch string) func(*fixture) {
		return func(f *fixture) {
			_, err := f.leases.Patch(f.t.Context(), program, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
			require.NoError(f.t, err)
		}
	}
	for name, c := range map[string]struct {
		change func(*fixture)
		holder string
	}{
		"deleted":        {(*fixture).deleteLease, ""},
		"another holder": {patchLease(`{"spec":{"holderIdentity":"other"}}`), "other"},
		"no holder":      {patchLease(`{"spec":{"holderIdentity":null}}`), ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			proxy := f.newProxy()
			r := f.startVia(proxy, lowestPool(t, "10.1.0.0/24")).awaitLeader()
			// The elector reads the Lease only after a renewal has failed. Add a node just then.
			proxy.leaseFault.Store(new(fault(func(c call) (*http.Response, error) {
				if c.Method == http.MethodGet {
					_, _ = f.nodes.Create(c.Context(), newNode("a"), metav1.CreateOptions{}) // exists after the first read
				}
				return proxy.send(c)
			})))
			c.change(f)
			eventually(t, "the leader exits or writes", func() error { return equal(true, r.exited() || proxy.writes.Load() > 0) })
			require.Zero(t, proxy.writes.Load())
			require.Equal(t, 1, r.exitCode())
			require.Contains(t, r.log(), "leader election lost")
			require.Empty(t, f.get("a").Spec.PodCIDRs)
			require.Equal(t, c.holder, f.leaseHolder())
		})
	}
}

func (f *fixture) awaitRenewals(n int) {
	f.t.Helper()
	versions := map[string]bool{}
	eventually(f.t, "the Lease is renewed", func() error {
		lease, err := f.leases.Get(f.t.Context(), program, metav1.GetOptions{})
		require.NoError(f.t, err)
		versions[lease.ResourceVersion] = true
		return equal(n+1, len(versions))
	})
}
