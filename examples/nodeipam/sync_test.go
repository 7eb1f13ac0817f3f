package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"
)

func (c call) lists() bool { return c.Method == http.MethodGet && !c.URL.Query().Has("watch") }

func TestListsArePaged(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	var expired atomic.Bool
	proxy.inject(func(c call) (*http.Response, error) {
		if query := c.URL.Query(); c.lists() {
			assert.NotEmpty(t, query.Get("limit"), c.URL)
			if query.Has("continue") && !expired.Swap(true) {
				return status(http.StatusGone), nil
			}
			query.Set("limit", "2")
			c.URL.RawQuery = query.Encode()
		}
		return proxy.send(c)
	})
	for i := range 5 {
		f.create(fmt.Sprint("node-", i), fmt.Sprintf("10.1.%d.0/24", i))
	}
	f.create("on-the-last-page")
	r := f.startVia(proxy, lowestPool(t, "10.1.0.0/21"))
	f.requireCIDRs("on-the-last-page", "10.1.5.0/24")
	require.Equal(t, int32(3), proxy.writes.Load(), "a touch, a stale write that must fail, and the CIDRs")
	require.True(t, expired.Load())
	f.requireNoLeak(r)
}

func TestStandbySyncsToo(t *testing.T) {
	f := newFixture(t)
	pools := lowestPool(t, "10.1.0.0/24")
	leader := f.start(pools).awaitLeader()
	proxy := f.newProxy()
	proxy.dropEvents(watch.Deleted, "ghost")
	standby := f.startVia(proxy, pools, "--sync-period=100ms")
	f.create("ghost")
	f.requireCIDRs("ghost", "10.1.0.0/24")
	f.delete("ghost")
	lists := proxy.lists.Load()
	eventually(t, "a whole sync has run", func() error { return equal(true, proxy.lists.Load() >= lists+2) })
	require.Zero(t, proxy.writes.Load())

	leader.kill()
	f.releaseLease()
	f.create("a")
	f.requireCIDRs("a", "10.1.0.0/24")
	f.requireNoLeak(standby)
}
