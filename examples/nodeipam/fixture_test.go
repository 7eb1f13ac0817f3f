package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A fixture is one test's use of a cluster, with an auditor watching.
type fixture struct {
	t testing.TB
	*cluster
	nodes   corev1client.NodeInterface
	leases  coordinationclient.LeaseInterface
	auditor *auditor
}

func newFixture(t *testing.T) *fixture {
	sharedMu.Lock()
	t.Cleanup(sharedMu.Unlock)
	if shared == nil {
		shared = startCluster(t, resumableWatches())
	}
	// Clear what a failed test may have left.
	nodes := shared.api.CoreV1().Nodes()
	require.NoError(t, nodes.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	return newFixtureOn(t, shared)
}

// resumableWatches has nodes watched straight from etcd, so that the auditor can resume after a restart.
func resumableWatches() map[string]string {
	return map[string]string{"watch-cache-sizes": "nodes#0", "etcd-compaction-interval": "0"}
}

func newFixtureOn(t testing.TB, c *cluster) *fixture {
	f := &fixture{t: t, cluster: c, nodes: c.api.CoreV1().Nodes(), leases: c.api.CoordinationV1().Leases("kube-system"), auditor: startAuditor(t, c)}
	f.releaseLease()
	return f
}

func newNode(name string, cidrs ...string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{PodCIDRs: cidrs}}
	if len(cidrs) > 0 {
		node.Spec.PodCIDR = cidrs[0]
	}
	return node
}

func lacksCIDRs(node corev1.Node) bool { return len(node.Spec.PodCIDRs) == 0 }

func (f *fixture) add(node *corev1.Node) *corev1.Node {
	f.t.Helper()
	node, err := f.nodes.Create(f.t.Context(), node, metav1.CreateOptions{})
	require.NoError(f.t, err)
	return node
}

func (f *fixture) create(name string, cidrs ...string) *corev1.Node {
	f.t.Helper()
	return f.add(newNode(name, cidrs...))
}

func (f *fixture) createLabeled(name, key, value string) {
	f.t.Helper()
	node := newNode(name)
	node.Labels = map[string]string{key: value}
	f.add(node)
}

func (f *fixture) get(name string) *corev1.Node {
	f.t.Helper()
	node, err := f.nodes.Get(f.t.Context(), name, metav1.GetOptions{})
	require.NoError(f.t, err)
	return node
}

func (f *fixture) list() []corev1.Node {
	f.t.Helper()
	list, err := f.nodes.List(f.t.Context(), metav1.ListOptions{})
	require.NoError(f.t, err)
	return list.Items
}

func (f *fixture) patch(name, patch string) error {
	_, err := f.nodes.Patch(context.Background(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

func (f *fixture) delete(name string) {
	f.t.Helper()
	require.NoError(f.t, f.nodes.Delete(f.t.Context(), name, metav1.DeleteOptions{}))
}

// requireCIDRs waits until the node has CIDRs, and requires that they are want.
func (f *fixture) requireCIDRs(name string, want ...string) {
	f.t.Helper()
	var got []string
	eventually(f.t, name+" has CIDRs", func() error {
		got = f.get(name).Spec.PodCIDRs
		return equal(true, len(got) > 0)
	})
	require.Equal(f.t, want, got, name)
}

func (f *fixture) awaitAllAssigned() {
	f.t.Helper()
	eventually(f.t, "every node has CIDRs", func() error {
		return equal(false, slices.ContainsFunc(f.list(), lacksCIDRs))
	})
}

func (f *fixture) events(node *corev1.Node) []eventsv1.Event {
	f.t.Helper()
	list, err := f.api.EventsV1().Events("default").List(f.t.Context(), metav1.ListOptions{FieldSelector: "regarding.uid=" + string(node.UID)})
	require.NoError(f.t, err)
	return list.Items
}

// awaitEvent waits for an Event on the node, and returns its note.
func (f *fixture) awaitEvent(node *corev1.Node, reason string) (note string) {
	f.t.Helper()
	eventually(f.t, node.Name+" has the event "+reason, func() error {
		for _, event := range f.events(node) {
			if event.Reason == reason {
				note = event.Note
				return nil
			}
		}
		if reason == "CIDRNotAvailable" {
			require.Empty(f.t, f.get(node.Name).Spec.PodCIDRs, "%s was assigned CIDRs", node.Name)
		}
		return fmt.Errorf("no %s yet", reason)
	})
	return note
}

// requireUnassigned requires that the controller has found no CIDRs for the node, and returns why.
func (f *fixture) requireUnassigned(node *corev1.Node) (note string) {
	f.t.Helper()
	note = f.awaitEvent(node, "CIDRNotAvailable")
	require.Empty(f.t, f.get(node.Name).Spec.PodCIDRs)
	return note
}

// releaseLease releases the Lease for a dead leader, so that the test need not wait for it to expire.
func (f *fixture) releaseLease() {
	_, err := f.leases.Patch(f.t.Context(), program,
		types.MergePatchType, []byte(`{"spec":{"holderIdentity":"","leaseDurationSeconds":1}}`), metav1.PatchOptions{})
	require.NoError(f.t, client.IgnoreNotFound(err))
}

// fenceLease is the name of the Lease that the kube package keeps apart from the election's.
const fenceLease = program + "-fence"

func (f *fixture) deleteLease(name string) {
	require.NoError(f.t, client.IgnoreNotFound(f.leases.Delete(f.t.Context(), name, metav1.DeleteOptions{})))
}

// restoreFence puts the fence back as a backup tool would: with the same holder, in a new object.
func (f *fixture) restoreFence() {
	backup, err := f.leases.Get(f.t.Context(), fenceLease, metav1.GetOptions{})
	require.NoError(f.t, err)
	f.deleteLease(fenceLease)
	backup.ResourceVersion = ""
	_, err = f.leases.Create(f.t.Context(), backup, metav1.CreateOptions{})
	require.NoError(f.t, client.IgnoreAlreadyExists(err)) // a replica may be quicker
}

// requireNoLeak requires that nothing leaked: the leader counts exactly the nodes that hold
// CIDRs, and once they are deleted every block is free. It lets the auditor catch up.
func (f *fixture) requireNoLeak(leader *replica) {
	f.t.Helper()
	eventually(f.t, "the leader's holders are the cluster's", func() error {
		holders := slices.DeleteFunc(f.list(), lacksCIDRs)
		return equal(float64(len(holders)), leader.metrics().sum("nodeipam_nodes{"))
	})
	require.NoError(f.t, f.nodes.DeleteCollection(f.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	f.awaitAuditor()
	eventually(f.t, "every block is free", func() error {
		m := leader.metrics()
		errs := []error{equal(true, m.sum("nodeipam_pool_capacity_blocks{") > 0), equal(0, m.sum("nodeipam_nodes{"))}
		for series, capacity := range m {
			if labels, ok := strings.CutPrefix(series, "nodeipam_pool_capacity_blocks"); ok {
				errs = append(errs, equal(capacity, m["nodeipam_pool_free_blocks"+labels]))
			}
		}
		return errors.Join(errs...)
	})
}

func (f *fixture) awaitAuditor() {
	f.t.Helper()
	last := f.create("last", "198.51.100.0/24")
	f.delete(last.Name)
	eventually(f.t, "the auditor has seen everything", func() error { return equal(true, f.auditor.sawDeleted(last.UID)) })
}

// A poolsFile is replaced in one step, as kubelet replaces a ConfigMap's.
type poolsFile struct {
	t    testing.TB
	path string
}

func newPoolsFile(t testing.TB, content string) poolsFile {
	p := poolsFile{t, filepath.Join(t.TempDir(), "pools.yaml")}
	p.write(content)
	return p
}

func (p poolsFile) write(content string) {
	require.NoError(p.t, os.WriteFile(p.path+".new", []byte(content), 0o600))
	require.NoError(p.t, os.Rename(p.path+".new", p.path))
}

func (p poolsFile) flag() string { return "--pools-file=" + p.path }

// lowestPool returns the flag for one pool that reuses a freed block immediately, which exposes an early release.
func lowestPool(t testing.TB, ranges string) string {
	return newPoolsFile(t, fmt.Sprintf("pools: [{name: main, order: lowest, ranges: [%s]}]", ranges)).flag()
}
