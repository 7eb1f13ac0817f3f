package manifest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
)

func TestRunning(t *testing.T) {
	const (
		ready    = "status: {conditions: [{type: Initialized, status: 'True'}, {type: Ready, status: 'True'}]}"
		notReady = "status: {conditions: [{type: Initialized, status: 'True'}, {type: Ready, status: 'False'}]}"
		changed  = "managedFields: [{time: '2030-01-01T10:00:00Z'}, {time: '2030-01-01T09:00:00Z'}]"
	)
	document := func(kind, metadata, rest string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {namespace: kube-system, %s}, %s}\n", kind, metadata, rest)
	}
	podAt := func(hour, command, status string) string {
		return document("Pod", "name: p, creationTimestamp: '2030-01-01T"+hour+":00:00Z'",
			"spec: {nodeName: n, hostNetwork: true, volumes: [{configMap: {name: cfg}}], containers: [{image: i, command: ["+command+"]}]}, "+status)
	}
	flannel := func(metadata string) string {
		return document("ConfigMap", "name: cfg, "+metadata, `data: {net-conf.json: '{"Network": "10.244.0.0/16"}'}`)
	}
	cilium := document("ConfigMap", "name: cilium-config, "+changed, "data: {identity-allocation-mode: crd}")
	pools := document("ConfigMap", "name: nodeipam", "data: {pools.yaml: 'pools: [{name: a, ranges: [10.244.0.0/16]}]'}")
	nodeIPAM := func(status string) string {
		return document("DaemonSet", "name: nodeipam", "spec: {template: {spec: {containers: [{name: nodeipam, image: i}]}}}, "+status)
	}
	manager := func(flags string) string { return podAt("11", "kube-controller-manager, "+flags, ready) }
	masked := "---\n" + kubeadm("controllerManager: {extraArgs: [{name: node-cidr-mask-size-ipv4, value: '25'}]}")

	type running = map[plan.Component]bool
	for name, tc := range map[string]struct {
		text string
		want running
	}{
		"a ConfigMap alone":                  {flannel(changed), nil},
		"no time for the edit":               {flannel("") + podAt("11", "flanneld", ready), nil},
		"started after the edit":             {flannel(changed) + podAt("10", "flanneld", ready) + podAt("11", "flanneld", ready), running{plan.Flannel: true}},
		"one started before":                 {flannel(changed) + podAt("11", "flanneld", ready) + podAt("09", "flanneld", ready), running{plan.Flannel: false}},
		"one is not ready":                   {flannel(changed) + podAt("11", "flanneld", notReady), running{plan.Flannel: false}},
		"Cilium mounts no ConfigMap":         {cilium + podAt("11", "cilium-agent", ready) + podAt("09", "cilium-operator", ready), running{plan.Cilium: false}},
		"a flag as it is configured":         {masked + manager("--node-cidr-mask-size-ipv4=25"), running{plan.KubeControllerManager: true}},
		"a static pod, as kubeadm writes it": {podAt("11", "kube-apiserver, --v=2", "status: {}"), running{plan.KubeAPIServer: true}},
		"a flag that has not arrived":        {masked + manager("--v=2"), running{plan.KubeControllerManager: false}},
		"a switch with no value":             {manager("--allocate-node-cidrs") + manager("--allocate-node-cidrs=true"), running{plan.KubeControllerManager: true}},
		"two nodes differ in a switch":       {manager("--allocate-node-cidrs=false") + manager("--allocate-node-cidrs"), running{plan.KubeControllerManager: false}},
		"two nodes differ in the range":      {manager("--cluster-cidr=10.0.0.0/16") + manager("--cluster-cidr=10.0.0.0/15"), running{plan.KubeControllerManager: false}},
		"nodeipam's manifests":               {pools + nodeIPAM(""), nil},
		"its DaemonSet has no pod":           {pools + nodeIPAM("status: {numberReady: 0}"), running{plan.NodeIPAM: false}},
		"its DaemonSet has one":              {pools + nodeIPAM("status: {numberReady: 1}"), running{plan.NodeIPAM: true}},
		"one ready replica is enough":        {pools + podAt("09", "nodeipam", notReady) + podAt("09", "nodeipam", ready), running{plan.NodeIPAM: true}},
		"it is not among the pods":           {pools + nodeIPAM("") + podAt("09", "flanneld", ready), running{plan.NodeIPAM: false}},
	} {
		assert.Equal(t, tc.want, read(t, tc.text).Running, name)
	}

	on, off := true, false
	for text, want := range map[string]*bool{
		pools: nil,
		pools + "---\n" + kubeadm("networking: {podSubnet: 10.244.0.0/16}"):  &on,
		pools + manager("--allocate-node-cidrs, --cluster-cidr=10.0.0.0/16"): &on,
		pools + manager("--allocate-node-cidrs=false"):                       &off,
		manager("--allocate-node-cidrs=false"):                               nil,
	} {
		assert.Equal(t, want, read(t, text).ControllerManagerIPAM, text)
	}
}
