package main

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BenchmarkServe times a running controller from the creation of the first of many new nodes
// until a watch has seen the last one get its CIDRs. Each run has a new cluster, and both controllers
// have the same flags and credentials. At 20 and 200 requests per second the rate limit is the
// bottleneck; at 5,000 the API server is.
//
//	./test.sh -run '^$' -bench Serve -benchtime 1x
func BenchmarkServe(b *testing.B) {
	controllers := []struct {
		name  string
		start func(*fixture, ...string) *process
	}{
		{"nodeipam", func(f *fixture, args ...string) *process {
			return startController(f.t, append(args, "--kubeconfig="+writeKubeconfig(f.t, f.env.Config),
				"--metrics-bind-address=0", "--health-probe-bind-address=0")...)
		}},
		{"kube-controller-manager", (*fixture).startControllerManager},
	}
	for _, size := range [][2]int{{20, 1000}, {200, 1000}, {200, 5000}, {5000, 1000}, {5000, 5000}} {
		qps, nodes := size[0], size[1]
		for _, controller := range controllers {
			b.Run(fmt.Sprintf("qps=%d/nodes=%d/%s", qps, nodes, controller.name), func(b *testing.B) {
				require.Equal(b, 1, b.N, "run this with -benchtime 1x, and repeat it with -count")
				c := startCluster(b, nil)
				b.Cleanup(func() { require.NoError(b, c.stop()) })
				f := newFixtureOn(b, c)
				measure(b, f, nodes, controller.start(f, "--cluster-cidr=10.128.0.0/10",
					fmt.Sprint("--kube-api-qps=", qps), "--kube-api-burst=30",
					"--leader-elect-lease-duration=10m", "--leader-elect-renew-deadline=9m"))
			})
		}
	}
}

func measure(b *testing.B, f *fixture, nodes int, controller *process) {
	f.create("first")
	f.requireCIDRs("first", "10.128.0.0/24")

	const clients = 16
	start := time.Now()
	var creating sync.WaitGroup
	for client := range clients {
		creating.Go(func() {
			for i := client; i < nodes; i += clients {
				_, err := f.nodes.Create(b.Context(), newNode(fmt.Sprint("node-", i)), metav1.CreateOptions{})
				assert.NoError(b, err)
			}
		})
	}
	creating.Wait()
	created := time.Since(start)
	eventually(b, "every node has CIDRs", func() error { return equal(nodes+1, f.auditor.granted()) })
	served := time.Since(start)

	controller.kill()
	state := controller.cmd.ProcessState
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(served.Seconds(), "served-s")
	b.ReportMetric(created.Seconds(), "created-s")
	b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "controller-cpu-s")
}
