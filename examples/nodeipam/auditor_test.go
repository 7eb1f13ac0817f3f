package main

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	netutils "k8s.io/utils/net"
)

// An auditor follows every change to every node, in etcd's order, and fails the test when a node
// is given an address that a live node holds. It shares no code with the controller or the library.
type auditor struct {
	mu      sync.Mutex
	live    map[types.UID]nodeCIDRs
	grants  int // nodes that were created without CIDRs and then given some
	deleted map[types.UID]bool
}

type nodeCIDRs struct {
	name string
	nets []*net.IPNet
}

func newAuditor() *auditor {
	return &auditor{live: map[types.UID]nodeCIDRs{}, deleted: map[types.UID]bool{}}
}

func startAuditor(t testing.TB, c *cluster) *auditor {
	nodes := c.api.CoreV1().Nodes()
	list, err := nodes.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Empty(t, list.Items)
	// This watcher resumes where it broke off, and reports an error rather than skip a change.
	ctx, cancel := context.WithCancel(context.Background())
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.ResourceVersion, &toolscache.ListWatch{WatchFuncWithContext: nodes.Watch})
	a := newAuditor()
	var done sync.WaitGroup
	t.Cleanup(func() { cancel(); done.Wait() })
	require.NoError(t, err)
	done.Go(func() {
		for event := range watcher.ResultChan() {
			assert.NoError(t, a.record(event))
		}
	})
	return a
}

func (a *auditor) record(event watch.Event) error {
	node, ok := event.Object.(*corev1.Node)
	if !ok {
		return fmt.Errorf("the auditor lost track: %v", event.Object)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if event.Type == watch.Deleted {
		delete(a.live, node.UID)
		a.deleted[node.UID] = true
		return nil
	}
	if _, known := a.live[node.UID]; known || len(node.Spec.PodCIDRs) == 0 {
		return nil
	}
	nets, err := netutils.ParseCIDRs(node.Spec.PodCIDRs)
	if err == nil && event.Type == watch.Modified { // a test may create duplicates on purpose
		a.grants++
		err = a.checkFree(node.Name, nets)
	}
	a.live[node.UID] = nodeCIDRs{node.Name, nets}
	return err
}

func (a *auditor) checkFree(name string, nets []*net.IPNet) error {
	for _, other := range a.live {
		for _, held := range other.nets {
			for _, given := range nets {
				if held.Contains(given.IP) || given.Contains(held.IP) {
					return fmt.Errorf("shared address: %s was given %s while %s held %s", name, given, other.name, held)
				}
			}
		}
	}
	return nil
}

func (a *auditor) granted() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.grants
}

func (a *auditor) sawDeleted(uid types.UID) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.deleted[uid]
}

func TestAuditorNoticesSharedAddresses(t *testing.T) {
	change := func(kind watch.EventType, name string, cidrs ...string) watch.Event {
		node := newNode(name, cidrs...)
		node.UID = types.UID(name)
		return watch.Event{Type: kind, Object: node}
	}
	a := newAuditor()
	require.NoError(t, a.record(change(watch.Added, "a", "10.1.0.0/23", "fd00::/64")))
	require.ErrorContains(t, a.record(change(watch.Modified, "b", "10.1.1.0/24")), "while a held 10.1.0.0/23")
	require.ErrorContains(t, a.record(change(watch.Modified, "c", "10.2.0.0/24", "fd00::/63")), "while a held fd00::/64")
	require.NoError(t, a.record(change(watch.Deleted, "a")))
	require.NoError(t, a.record(change(watch.Modified, "d", "10.1.0.0/24")))
}
