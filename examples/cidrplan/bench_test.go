package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func deployment(i int) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: app-%[1]d}
spec:
  replicas: 1
  template:
    spec:
      containers:
      - {name: app, image: "example.test/app-%[1]d:v1", env: [{name: DNS, value: 192.0.2.53}]}
`, i)
}

// repository returns a cluster whose base has a pool and that many Deployments.
func repository(deployments int) map[string]string {
	files := map[string]string{"k3s.yaml": cleanConfig, "base/pool.yaml": poolAt("p", "192.0.2.0/28"), "base/kustomization.yaml": "resources:\n- pool.yaml\n"}
	for i := range deployments {
		files[fmt.Sprint("base/", i, ".yaml")] = deployment(i)
		files["base/kustomization.yaml"] += fmt.Sprint("- ", i, ".yaml\n")
	}
	return files
}

// BenchmarkGrowth runs check on a repository, and on one with ten times as much of
// everything. It reports the ratio of the median times, which is about 10 if they are linear.
func BenchmarkGrowth(b *testing.B) {
	const scaling = "patches:\n- target: {kind: Deployment}\n  patch: '[{\"op\": \"replace\", \"path\": \"/spec/replicas\", \"value\": 3}]'\n"
	for _, shape := range []struct {
		name string
		make func(scale int) (files map[string]string, flags string)
	}{
		{"1000 Deployments under 200 overlays", func(scale int) (map[string]string, string) {
			files := repository(100 * scale)
			for i := range 20 * scale {
				files[fmt.Sprint("overlays/", i, "/kustomization.yaml")] = fmt.Sprint("resources: [../../base]\nnamePrefix: o", i, "-\n", scaling)
			}
			return files, ""
		}},
		{"3000 beside 100 Components", func(scale int) (map[string]string, string) {
			files := repository(300 * scale)
			for i := range 10 * scale {
				files[fmt.Sprint("components/", i, "/kustomization.yaml")] = "kind: Component\n" + scaling
			}
			return files, ""
		}},
		{"200 clusters over 1000 files", func(scale int) (files map[string]string, flags string) {
			files = map[string]string{}
			for i := range 100 * scale {
				files[fmt.Sprint("apps/", i, ".yaml")] = deployment(i)
			}
			for i := range 20 * scale {
				files[fmt.Sprint("clusters/", i, "/k3s.yaml")], flags = cleanConfig, fmt.Sprintf("%s --cluster c%d=clusters/%[2]d", flags, i)
			}
			return files, flags
		}},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var medians []time.Duration
			for _, scale := range []int{1, 10} {
				files, flags := shape.make(scale)
				inFolder(b, files)
				times := make([]time.Duration, 5*b.N)
				for i := range times {
					start := time.Now()
					r := cidrplan("check --strict ."+flags, "")
					times[i] = time.Since(start)
					require.Equal(b, exitOK, r.code, r.stderr)
				}
				slices.Sort(times)
				medians = append(medians, times[len(times)/2])
			}
			b.ReportMetric(float64(medians[1]), "ns/op")
			b.ReportMetric(float64(medians[1])/float64(medians[0]), "x-for-10x")
		})
	}
}
