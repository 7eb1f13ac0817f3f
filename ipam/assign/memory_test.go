package assign_test

import (
	"fmt"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// nodesWithBlocks returns objects that hold the first /24s of 10.0.0.0/8.
func nodesWithBlocks(count int) []assign.Object {
	objects := make([]assign.Object, count)
	for i := range objects {
		block := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(i >> 8), byte(i), 0}), 24)
		objects[i] = assign.Object{Owner: fmt.Sprintf("%036d", i), Version: 1, Blocks: []netip.Prefix{block}}
	}
	return objects
}

func TestDeletedObjectsLeaveNothingBehind(t *testing.T) {
	f := newFixture(t, time.Minute)
	churn := func(name string) {
		for i := range 10_000 {
			o := keyed("k", object(fmt.Sprint(name, i), 1, "10.0.0.0/24"))
			_, err := f.Propose(o, anyBlock)
			require.NoError(t, err)
			f.Forget(o.Owner)
			if f.now = f.now.Add(time.Second); i%100 == 0 {
				f.sync()
			}
		}
	}
	churn("first")
	before := liveHeap()
	churn("second")
	assert.Less(t, liveHeap()-before, int64(100_000), "ten bytes per object")
	runtime.KeepAlive(f)
}

func TestBytesPerObject(t *testing.T) {
	objects := nodesWithBlocks(1<<15 + 1) // the owner index has just grown, and is at its emptiest
	f, before := newFixture(t, 0, podPool), liveHeap()
	f.observe(objects...)
	assert.Less(t, (liveHeap()-before)/int64(len(objects)), int64(120))
	runtime.KeepAlive(f)
	runtime.KeepAlive(objects)
}

func TestSyncGivesMemoryBackAndChangesNothingElse(t *testing.T) {
	objects := nodesWithBlocks(1 << 15)
	f, before := newFixture(t, time.Minute, pool("a", "10.0.0.0/9"), ipam.Pool{Name: "b", Ranges: ranges("10.128.0.0/16", "fd00::/48")}), liveHeap()
	f.sync(objects...)
	kept := []assign.Object{keyed("k", object("x", 2, "10.200.0.0/24")), keyed("k", object("y", 1, "10.200.0.0/24")), object("z", 1, "10.200.0.0/16")}
	require.Equal(t, "10.128.0.0/24,fd00::/64", f.propose(object("x", 1), anyBlock))
	for _, o := range objects {
		f.Forget(o.Owner)
	}
	f.now = f.now.Add(30 * time.Second)
	f.observe(kept...)
	require.Equal(t, "10.128.1.0/24,fd00:0:0:1::/64", f.propose(kept[1], anyBlock))
	f.now = f.now.Add(30 * time.Second)
	blocks, usage := f.All(), f.Usage()

	f.sync(kept...)
	assert.Less(t, liveHeap()-before, int64(100_000), "of about 5 MB")
	assert.Equal(t, blocks, f.All())
	assert.Equal(t, usage, f.Usage())
	assert.Equal(t, "10.128.0.0/24,fd00::/64", f.propose(kept[0], from("b")), "its own cooling blocks")
	assert.Equal(t, "10.0.0.0/24 10.128.2.0/24", f.propose(object("new", 1), anyBlock, assign.Want{
		Request: ipam.Request{Pools: []string{"b"}, Families: []cidr.Family{cidr.IPv4}},
	}))
	runtime.KeepAlive(objects)
}

func TestSteadyTurnoverKeepsItsRoomUntilItEnds(t *testing.T) {
	objects := nodesWithBlocks(1 << 13)
	f, before := newFixture(t, 0, podPool), liveHeap()
	turnOver := func() {
		for _, o := range objects {
			f.observe(o)
			f.Forget(o.Owner)
		}
		f.sync()
	}
	turnOver()
	assert.Less(t, liveHeap()-before, int64(50_000), "after one burst")
	turnOver()
	assert.Greater(t, liveHeap()-before, int64(len(objects)*32), "after the second in a row")
	f.sync()
	assert.Less(t, liveHeap()-before, int64(50_000), "after a quiet period")
	runtime.KeepAlive(f)
	runtime.KeepAlive(objects)
}

func TestAnObjectsLifeAllocatesNothing(t *testing.T) {
	dual := ipam.Pool{Name: "pods", Ranges: ranges("10.0.0.0/16", "fd00::/48")}
	for _, delay := range []time.Duration{0, time.Second} {
		f, blocks, served := newFixture(t, delay, dual), make([]netip.Prefix, 2), 0
		o := assign.Object{Owner: "x"}
		live := func() {
			o.Version, o.Blocks, f.now = o.Version+1, nil, f.now.Add(time.Second)
			granted, err := f.Propose(o, anyBlock)
			blocks[0], _ = granted[0].CIDRs.Get(cidr.IPv4)
			blocks[1], _ = granted[0].CIDRs.Get(cidr.IPv6)
			o.Version, o.Blocks = o.Version+1, blocks
			if err == nil && f.Observe(o) == nil && len(f.Forget(o.Owner)) == 2 {
				served++
			}
		}
		// The two results are allocated where the compiler does not inline, as for coverage.
		allowed := 0.0
		if testing.CoverMode() != "" {
			allowed = 2
		}
		assert.LessOrEqual(t, testing.AllocsPerRun(1000, live), allowed)
		assert.Equal(t, 1001, served)
	}
}
