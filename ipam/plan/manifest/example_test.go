package manifest_test

import (
	"errors"
	"fmt"
	"testing/fstest"

	"example.com/cidrplan/cidr"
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

// A preflight check of a repository, with the verdict of "cidrplan check --strict".
func ExampleReadFS() {
	repository := fstest.MapFS{ // or os.DirFS(folder)
		"k3s/config.yaml": {Data: []byte("cluster-cidr: 10.42.0.0/16\nservice-cidr: 10.43.0.0/16")},
		"apps/pool.yaml":  {Data: []byte("{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, spec: {addresses: [10.43.7.0/28]}}")},
	}
	cluster, err := manifest.ReadFS(repository)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(cluster.Files)
	fmt.Println(errors.Is(plan.Verify(cluster), plan.ErrFailed))
	// Output:
	// [apps/pool.yaml k3s/config.yaml]
	// true
}

// Each cluster is checked with its own files and those that all share.
func ExampleLoad() {
	repository := fstest.MapFS{
		"east/k3s.yaml": {Data: []byte("cluster-cidr: 10.1.0.0/16\nservice-cidr: 10.43.0.0/16")},
		"west/k3s.yaml": {Data: []byte("cluster-cidr: 10.2.0.0/16\nservice-cidr: 10.43.0.0/16")},
		"pool.yaml":     {Data: []byte("{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, spec: {addresses: [10.2.7.0/28]}}")},
	}
	inputs, err := manifest.Load(repository, manifest.Options{
		Paths:    []string{"."},
		Clusters: map[string][]string{"east": {"east"}, "west": {"west"}},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, in := range inputs {
		err := in.Check(manifest.CheckOptions{}).Err()
		fmt.Printf("%s passes: %t\n", in.Name, err == nil)
	}
	// Output:
	// east passes: true
	// west passes: false
}

// The ranges are in a file that is not read, so the caller states them.
func ExampleLoad_statedRanges() {
	repository := fstest.MapFS{
		"main.tf":   {Data: []byte(`pod_cidr = "10.60.0.0/16"`)},
		"pool.yaml": {Data: []byte("{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, spec: {addresses: [10.60.7.0/28]}}")},
	}
	inputs, err := manifest.Load(repository, manifest.Options{
		Paths: []string{"."},
		Edit: func(_ string, c plan.Cluster) plan.Cluster {
			return c.WithRanges(plan.RolePod, []cidr.Range{cidr.MustParseRange("10.60.0.0/16")}, plan.Source{File: "main.tf"})
		},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	result := inputs[0].Check(manifest.CheckOptions{})
	for _, f := range result.Findings {
		fmt.Println(f.Severity, f.Code)
	}
	for _, g := range result.Gaps {
		fmt.Println("not checked:", g.Check)
	}
	// Output:
	// error overlap-pod-loadbalancer
	// not checked: service-range
	// not checked: version
}

// Files of several clusters give one finding, and the value for Options.Clusters.
func ExampleInput_Check() {
	repository := fstest.MapFS{
		"east/k3s.yaml": {Data: []byte("cluster-cidr: 10.1.0.0/16")},
		"west/k3s.yaml": {Data: []byte("cluster-cidr: 10.2.0.0/16")},
	}
	inputs, err := manifest.Load(repository, manifest.Options{Paths: []string{"."}})
	if err != nil {
		fmt.Println(err)
		return
	}
	result := inputs[0].Check(manifest.CheckOptions{})
	fmt.Println(result.Findings[0].Code, result.Clusters)
	// Output:
	// several-clusters map[east:[east] west:[west]]
}
