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
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A scene is one test's use of a cluster, with a ledger watching.
type scene struct {
	t testing.TB
	*cluster
	nodes  corev1client.NodeInterface
	ledger *ledger
}

func newScene(t *testing.T) *scene {
	if shared == nil {
		// With nodes watched straight from etcd, the ledger can resume across a restart.
		shared = startCluster(t, map[string]string{"watch-cache-sizes": "nodes#0", "etcd-compaction-interval": "0"})
	}
	// Clear what a failed test may have left.
	nodes := shared.api.CoreV1().Nodes()
	require.NoError(t, nodes.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	require.NoError(t, client.IgnoreNotFound(
		shared.api.CoordinationV1().Leases("kube-system").Delete(t.Context(), program, metav1.DeleteOptions{})))
	return sceneOn(t, shared)
}

func sceneOn(t testing.TB, c *cluster) *scene {
	return &scene{t: t, cluster: c, nodes: c.api.CoreV1().Nodes(), ledger: watchNodes(t, c)}
}

func newNode(name string, cidrs ...string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{PodCIDRs: cidrs}}
	if len(cidrs) > 0 {
		node.Spec.PodCIDR = cidrs[0]
	}
	return node
}

func (s *scene) add(node *corev1.Node) *corev1.Node {
	s.t.Helper()
	node, err := s.nodes.Create(s.t.Context(), node, metav1.CreateOptions{})
	require.NoError(s.t, err)
	return node
}

func (s *scene) create(name string, cidrs ...string) *corev1.Node {
	s.t.Helper()
	return s.add(newNode(name, cidrs...))
}

func (s *scene) createLabelled(name, key, value string) {
	s.t.Helper()
	node := newNode(name)
	node.Labels = map[string]string{key: value}
	s.add(node)
}

func (s *scene) get(name string) *corev1.Node {
	s.t.Helper()
	node, err := s.nodes.Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	return node
}

func (s *scene) list() []corev1.Node {
	s.t.Helper()
	list, err := s.nodes.List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}

func (s *scene) patch(name, patch string) error {
	_, err := s.nodes.Patch(context.Background(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

func (s *scene) delete(name string) {
	s.t.Helper()
	require.NoError(s.t, s.nodes.Delete(s.t.Context(), name, metav1.DeleteOptions{}))
}

// gets waits until the node is served, and requires these CIDRs.
func (s *scene) gets(name string, want ...string) {
	s.t.Helper()
	var got []string
	eventually(s.t, name+" is served", func() error {
		got = s.get(name).Spec.PodCIDRs
		return is(true, len(got) > 0)
	})
	require.Equal(s.t, want, got, name)
}

func (s *scene) allServed() {
	s.t.Helper()
	eventually(s.t, "no node waits", func() error {
		return is(0, len(slices.DeleteFunc(s.list(), func(n corev1.Node) bool { return len(n.Spec.PodCIDRs) > 0 })))
	})
}

func (s *scene) events(node *corev1.Node) []eventsv1.Event {
	s.t.Helper()
	list, err := s.api.EventsV1().Events("default").List(s.t.Context(), metav1.ListOptions{FieldSelector: "regarding.uid=" + string(node.UID)})
	require.NoError(s.t, err)
	return list.Items
}

// warned waits for an Event on the node, and returns its note.
func (s *scene) warned(node *corev1.Node, reason string) (note string) {
	s.t.Helper()
	eventually(s.t, node.Name+" has the event "+reason, func() error {
		for _, event := range s.events(node) {
			if event.Reason == reason {
				note = event.Note
				return nil
			}
		}
		if reason == "CIDRNotAvailable" {
			require.Empty(s.t, s.get(node.Name).Spec.PodCIDRs, "%s was served", node.Name)
		}
		return fmt.Errorf("no %s yet", reason)
	})
	return note
}

// waits requires that the controller has tried to serve the node, and found nothing.
func (s *scene) waits(node *corev1.Node) (note string) {
	s.t.Helper()
	note = s.warned(node, "CIDRNotAvailable")
	require.Empty(s.t, s.get(node.Name).Spec.PodCIDRs)
	return note
}

// expireLease saves waiting out the lease of a leader that is dead.
func (s *scene) expireLease() {
	_, err := s.api.CoordinationV1().Leases("kube-system").Patch(s.t.Context(), program,
		types.MergePatchType, []byte(`{"spec":{"holderIdentity":""}}`), metav1.PatchOptions{})
	require.NoError(s.t, err)
}

// finish requires that nothing leaked: the leader counts exactly the nodes that hold
// CIDRs, and once they are deleted every block is free. It lets the ledger catch up.
func (s *scene) finish(leader *replica) {
	s.t.Helper()
	eventually(s.t, "the leader's holders are the cluster's", func() error {
		holders := slices.DeleteFunc(s.list(), func(n corev1.Node) bool { return len(n.Spec.PodCIDRs) == 0 })
		return is(float64(len(holders)), leader.metrics().sum("nodeipam_nodes{"))
	})
	require.NoError(s.t, s.nodes.DeleteCollection(s.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	last := s.create("last", "198.51.100.0/24")
	s.delete(last.Name)
	eventually(s.t, "the ledger has seen everything", func() error { return is(true, s.ledger.sawDeleted(last.UID)) })
	eventually(s.t, "every block is free", func() error {
		m := leader.metrics()
		errs := []error{is(true, m.sum("nodeipam_pool_capacity_blocks{") > 0), is(0, m.sum("nodeipam_nodes{"))}
		for series, capacity := range m {
			if labels, ok := strings.CutPrefix(series, "nodeipam_pool_capacity_blocks"); ok {
				errs = append(errs, is(capacity, m["nodeipam_pool_free_blocks"+labels]))
			}
		}
		return errors.Join(errs...)
	})
}

// A poolsFile is replaced in one step, as kubelet replaces a ConfigMap's.
type poolsFile struct {
	t    testing.TB
	path string
}

func newPoolsFile(t testing.TB, content string) poolsFile {
	f := poolsFile{t, filepath.Join(t.TempDir(), "pools.yaml")}
	f.write(content)
	return f
}

func (f poolsFile) write(content string) {
	require.NoError(f.t, os.WriteFile(f.path+".new", []byte(content), 0o600))
	require.NoError(f.t, os.Rename(f.path+".new", f.path))
}

func (f poolsFile) flag() string { return "--pools-file=" + f.path }

// lowest is the flag for one pool that reuses a freed block at once, which shows an early release soonest.
func lowest(t testing.TB, ranges string) string {
	return newPoolsFile(t, fmt.Sprintf("pools: [{name: main, order: lowest, ranges: [%s]}]", ranges)).flag()
}
