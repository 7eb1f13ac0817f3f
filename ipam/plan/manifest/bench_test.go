package manifest_test

import (
	"bytes"
	"fmt"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan/manifest"
)

// fullNode returns an item of a List as kubectl prints it. NAME, BLOCK and
// ADDRESS are to be filled in.
func fullNode() string {
	const images = 50 // the most that a kubelet reports by default
	var b strings.Builder
	repeat := func(n int, format string) {
		for i := range n {
			fmt.Fprintf(&b, format, i)
		}
	}
	b.WriteString("- apiVersion: v1\n  kind: Node\n  metadata:\n    annotations:\n")
	repeat(8, "      example.test/note-%d: '{\"driver\":\"i-0123456789abcdef0\"}'\n")
	b.WriteString("    labels:\n")
	repeat(20, "      example.test/label-%d: some-value\n")
	b.WriteString("    name: NAME\n  spec:\n    podCIDR: BLOCK\n    podCIDRs:\n    - BLOCK\n")
	b.WriteString("  status:\n    addresses:\n    - address: ADDRESS\n      type: InternalIP\n    - address: NAME\n      type: Hostname\n    allocatable:\n")
	repeat(6, "      resource-%d: \"110\"\n")
	b.WriteString("    capacity:\n")
	repeat(6, "      resource-%d: \"110\"\n")
	b.WriteString("    conditions:\n")
	repeat(5, "    - lastHeartbeatTime: \"2026-01-01T00:00:00Z\"\n      message: the kubelet has enough of it\n      reason: Enough\n      status: \"False\"\n      type: Pressure%d\n")
	b.WriteString("    images:\n")
	repeat(images, "    - names:\n      - example.test/some-team/some-service-%[1]d@sha256:"+strings.Repeat("0f", 32)+"\n      - example.test/some-team/some-service-%[1]d:v1.2.3\n      sizeBytes: 123456789\n")
	b.WriteString("    nodeInfo:\n      kernelVersion: 6.8.0\n      kubeletVersion: v1.34.3\n      operatingSystem: linux\n")
	return b.String()
}

// nodeDump returns a List of that many nodes, in "yaml" or "json".
func nodeDump(format string, nodes int) []byte {
	head, item, between, tail := "apiVersion: v1\nitems:\n", fullNode(), "", "kind: List\n"
	if format == "json" {
		head, item = `{"apiVersion": "v1", "items": [`, strings.Trim(asJSON(item, "    ", ""), "[]")
		between, tail = ",", `], "kind": "List"}`
	}
	dump := bytes.NewBuffer(make([]byte, 0, nodes*(len(item)+100)))
	dump.WriteString(head)
	for i := range nodes {
		if i > 0 {
			dump.WriteString(between)
		}
		dump.WriteString(strings.NewReplacer("NAME", fmt.Sprintf("node-%05d", i),
			"BLOCK", fmt.Sprintf("10.%d.%d.0/24", i/256, i%256), "ADDRESS", fmt.Sprintf("172.16.%d.%d", i/256, i%256)).Replace(item))
	}
	dump.WriteString(tail)
	return dump.Bytes()
}

func TestLongDumpsKeepEveryNodeAndLine(t *testing.T) {
	for _, format := range []string{"yaml", "json"} {
		dump := nodeDump(format, 40)
		c, err := manifest.Read(manifest.File{Data: dump})
		require.NoError(t, err)
		require.Len(t, c.Nodes, 40)
		lines := strings.Split(string(dump), "\n")
		for i, n := range c.Nodes {
			assert.Equal(t, fmt.Sprintf("10.0.%d.0/24 [172.16.0.%[1]d] 1.34", i), fmt.Sprint(n.PodCIDRs, n.Addresses, n.Kubelet))
			assert.Contains(t, lines[n.Source.Line-1], "podCIDRs")
			assert.Contains(t, lines[n.Source.Line], n.PodCIDRs.String())
		}
	}
}

// BenchmarkReadNodes reports as live-MB the most memory, beyond the input, that a
// garbage collection found in use. The largest input is 250 MB.
func BenchmarkReadNodes(b *testing.B) {
	for _, format := range []string{"yaml", "json"} {
		for _, nodes := range []int{5_000, 12_000} { // As JSON, 13,000 are over MaxFileSize.
			b.Run(fmt.Sprintf("%s/%d", format, nodes), func(b *testing.B) {
				file := manifest.File{Name: "nodes", Data: nodeDump(format, nodes)}
				read := func() {
					c, err := manifest.Read(file)
					require.NoError(b, err)
					require.Len(b, c.Nodes, nodes)
				}
				live := peakLiveBytes(read)
				b.SetBytes(int64(len(file.Data)))
				b.ReportAllocs()
				for b.Loop() {
					read()
				}
				b.ReportMetric(float64(live)/1e6, "live-MB")
				b.ReportMetric(float64(len(file.Data))/1e6, "input-MB")
			})
		}
	}
}

func peakLiveBytes(run func()) uint64 {
	live := func() uint64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before, done, result := live(), make(chan struct{}), make(chan uint64)
	go func() {
		for peak := before; ; {
			select {
			case <-done:
				result <- peak - before
				return
			case <-time.After(20 * time.Millisecond):
				peak = max(peak, live())
			}
		}
	}()
	func() {
		defer close(done)
		run()
	}()
	return <-result
}
