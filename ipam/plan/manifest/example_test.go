package manifest_test

import (
	"errors"
	"fmt"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// A collision that neither file shows by itself: the pool lies in the service
// range that kubeadm has by default.
func ExampleRead() {
	cluster, err := manifest.Read(
		manifest.File{Name: "kubeadm.yaml", Data: []byte(`apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
networking:
  podSubnet: 10.244.0.0/16
`)},
		manifest.File{Name: "pool.yaml", Data: []byte(`apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  name: lan
spec:
  addresses:
  - 10.100.0.10-10.100.0.20
`)},
	)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, n := range cluster.Networks {
		fmt.Printf("%s: %s %s, default: %t\n", n.Source, n.Role, n.Range, n.Default)
	}
	for _, f := range plan.Check(cluster) {
		fmt.Println(f.Severity, f.Code)
	}
	// Output:
	// kubeadm.yaml:4: pod 10.244.0.0/16, default: false
	// kubeadm.yaml:3: service 10.96.0.0/12, default: true
	// pool.yaml:7: loadbalancer 10.100.0.10-10.100.0.20, default: false
	// error overlap-service-loadbalancer
}

// A value that its own tool refuses is read all the same, and reported.
func ExampleRead_refusedValue() {
	config := "token: example\ncluster-cidr: 10.42.0.0/16, fd00:42::/56\n"
	cluster, err := manifest.Read(manifest.File{Name: "config.yaml", Data: []byte(config)})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, f := range cluster.Findings {
		fmt.Printf("%s: %s\n%s\n", f.Sources[0], f.Message, f.Fix)
	}
	// Output:
	// config.yaml:2: cluster-cidr is "10.42.0.0/16, fd00:42::/56": k3s takes only a bare comma between ranges, and no spaces
	// write "10.42.0.0/16,fd00:42::/56"
}

func ExampleError() {
	_, err := manifest.Read(manifest.File{Name: "daemon.json", Data: []byte("{\n  \"bip\": \"10.200.0.1/24\"\n  \"debug\": true\n}")})
	var bad *manifest.Error
	if errors.As(err, &bad) {
		fmt.Println(bad.Source, errors.Is(bad, manifest.ErrSyntax))
		fmt.Println(bad.Reason)
	}
	// Output:
	// daemon.json:3 true
	// not valid JSON; look for a missing or extra comma, quote or bracket
}

func ExampleSession() {
	const pool = "{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: lan}, spec: {addresses: [%s]}}"
	var session manifest.Session
	result := session.Read(
		manifest.File{Name: "base/kustomization.yaml", Data: []byte("resources: [pool.yaml]")},
		manifest.File{Name: "base/pool.yaml", Data: fmt.Appendf(nil, pool, "192.0.2.0/28")},
		manifest.File{Name: "dev/kustomization.yaml", Data: []byte("resources: [../base]\npatches: [{path: pool.yaml}]")},
		manifest.File{Name: "dev/pool.yaml", Data: fmt.Appendf(nil, pool, "198.51.100.0/28")},
		manifest.File{Name: "prod/kustomization.yaml", Data: []byte("resources: [../base]")},
	)
	fmt.Println(result.Cluster.Networks[0].Range)
	for overlay, cluster := range result.Variants() {
		fmt.Println(overlay, cluster.Networks[0].Range)
	}
	// Output:
	// 198.51.100.0/28
	// prod/kustomization.yaml 192.0.2.0/28
}
