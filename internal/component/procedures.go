package component

import (
	"fmt"
	"strings"

	"example.com/cidrplan/internal/phrase"
)

// A Reconfiguration says how an installer's settings are changed on a live cluster.
// Its texts are whole sentences, unless they are keys or formats.
type Reconfiguration struct {
	PodKey, ServiceKey string
	Lists              bool              // those two take YAML lists, not text with commas
	MaskKeys           PerFamily[string] // if the node masks are not set as flags

	// These formats take a setting's name and value. kube-proxy has one of its two.
	ControllerFlag, ProxyFlag, ProxyField string

	ProxyFollows    bool // it passes its pod range to kube-proxy
	FixedFamilies   bool // a cluster keeps the IP families that it was created with
	EtcdFollowsNode bool // deleting a control-plane Node removes its etcd member

	Apply         string // how a change reaches kube-controller-manager
	ApplyPods     string // and what else must see a new pod range
	ApplyServices string // or a new service range
	ApplyProxy    string // how a change reaches kube-proxy

	// ShowsRestart says how to see that a change was applied, if the control plane has no pods to dump.
	ShowsRestart string

	Reboot       string // the command
	Rejoin       string // what else a node needs when it is re-created
	ControlPlane string // and a control-plane node
}

// A PoolChange is the way in which a CNI's own pools are changed.
type PoolChange int

const (
	// NoChange means that no way is known.
	NoChange PoolChange = iota
	// DrainPools means that pools are added, disabled and deleted, and that a pod
	// moves when it restarts.
	DrainPools
	// EditList means that the ranges are a list with a fixed block size, and that a
	// node keeps its blocks until they are deleted.
	EditList
)

// A CNIProcedure says how a CNI is moved to a new pod range.
type CNIProcedure struct {
	Pools           PoolChange
	CoversNodes     bool   // it has a network that must cover every node's podCIDRs
	InterfacePrefix string // of the host's end of each pod's interface

	// The keys of its settings. OnDemand's are in a named pool.
	List, BlockSize, OnDemandList, OnDemandBlockSize, NativeRouting PerFamily[string]

	// Family is the setting that turns a family on or off. With none, it cannot be done.
	Family PerFamily[string]
	// WithoutFamily says what must go when a family is turned off.
	WithoutFamily PerFamily[string]
	// RestartsTwice says that a running agent ignores a family that another node gains.
	RestartsTwice bool

	// Apply says how a change takes effect, by the component that manages the CNI.
	// The entry for "" is the fallback.
	Apply         map[string]Rollout
	ApplyOnDemand string
	MoveNode      string // how a node gives up its blocks of the CNI's pools

	// Run lists, by installer, the changes whose steps internal/packets has followed
	// with the real CNI.
	Run map[string][]string
}

// A Rollout is how a change reaches a program's pods.
type Rollout struct {
	Edit    string // where the change is made
	Restart string // the commands that follow, if any
}

// String returns the sentences for both.
func (r Rollout) String() string {
	if r.Restart == "" {
		return r.Edit
	}
	return strings.TrimSpace(r.Edit + " Then run " + r.Restart + ".")
}

// restart returns the commands that restart workloads, and wait until their new pods are ready.
func restart(namespace string, workloads ...string) string {
	commands := []string{fmt.Sprintf("`kubectl -n %s rollout restart %s`", namespace, strings.Join(workloads, " "))}
	for _, workload := range workloads {
		commands = append(commands, fmt.Sprintf("`kubectl -n %s rollout status %s`", namespace, workload))
	}
	return phrase.And(commands)
}

// Dump is the command whose output shows which steps have been taken. Only a
// ConfigMap's managed fields say whether it changed before or after a pod started.
const Dump = "`kubectl get nodes,configmaps,pods -A -o json --show-managed-fields`"

// How tolerant allocators get new pools, and how examples/nodeipam stands in for
// kube-controller-manager.
const (
	poolsFile = "the migration's pools file (Migration.Config, which `cidrplan migrate --pools-file` prints)"

	setAnyPools      = "Give it the pools of Migration.Config, as Reconfigure in package ipam does."
	setNodeIPAMPools = "Apply " + poolsFile + ". If nodeipam runs with --cluster-cidr, mount that and use --pools-file instead. " +
		"A kubelet takes a minute or two to deliver the file, so restart nodeipam, and wait until a replica is ready."
	setClusterCIDRs = "Create a ClusterCIDR for the target with perNodeHostBits HOSTBITS, and then run " +
		"`kubectl delete clustercidr NAME --wait=false` for each other one. A finalizer keeps it while nodes have its blocks."

	StartNodeIPAM = "Build the image of cidrplan's examples/nodeipam, and name it in deploy/daemonset.yaml there. Apply " +
		poolsFile + ", then deploy/rbac.yaml and deploy/daemonset.yaml, but not deploy/pools.yaml. " +
		"Run `kubectl -n kube-system rollout status daemonset nodeipam`, which passes even if it has no pod, and then " +
		"`kubectl -n kube-system wait pod -l app.kubernetes.io/name=nodeipam --for=condition=Ready --timeout=5m`, which does not. " +
		"It runs only on nodes that have the label node-role.kubernetes.io/control-plane."
	// The ConfigMap goes last, since it is what shows that the step is unfinished.
	StopNodeIPAM = "Run `kubectl -n kube-system delete daemonset nodeipam --cascade=foreground --ignore-not-found`, " +
		"which waits for its pods, so that two allocators never run at once. Remove its RBAC, Leases and pools with " +
		"`kubectl delete -f deploy/rbac.yaml --ignore-not-found`, `kubectl -n kube-system delete lease nodeipam nodeipam-fence --ignore-not-found` " +
		"and `kubectl -n kube-system delete configmap nodeipam`. " +
		"To keep nodeipam instead, remove its draining pools, and leave allocate-node-cidrs false in the next step."
)

// restoreRole is needed because a kubelet may not give its own Node that label.
const restoreRole = "A control-plane node comes back without its role, and nodeipam runs only on nodes that have it: run " +
	"`kubectl label node NODE node-role.kubernetes.io/control-plane=` and, if it had the taint, " +
	"`kubectl taint node NODE node-role.kubernetes.io/control-plane:NoSchedule`."

// byFlags is for a cluster that has no installer.
var byFlags = Reconfiguration{
	PodKey: "kube-controller-manager's --cluster-cidr", ServiceKey: "--service-cluster-ip-range",
	ControllerFlag: "kube-controller-manager's --%s=%s", ProxyField: "kube-proxy's %s to %q",
	Apply: "Restart every kube-controller-manager. No installer is in the input: if one manages these flags, " +
		"add its config and plan again.",
	ApplyServices: "The service range is a flag of kube-apiserver too: restart each with it, one at a time.",
	ApplyProxy:    "Restart kube-proxy on every node.",
	Reboot:        "systemctl reboot", ControlPlane: restoreRole,
}

// From kubernetes/website content/en/docs/tasks/administer-cluster/kubeadm/kubeadm-reconfigure.md.
var byKubeadm = Reconfiguration{
	PodKey: "networking.podSubnet", ServiceKey: "networking.serviceSubnet",
	ControllerFlag: "%s to %q in controllerManager.extraArgs", ProxyField: "kube-proxy's %s to %q",
	Apply: "Do so with `kubectl -n kube-system edit configmap kubeadm-config`, or kubeadm upgrade reverts it. " +
		"Save that ClusterConfiguration as FILE, and run `kubeadm init phase control-plane controller-manager --config FILE` " +
		"on each control-plane node, one at a time, waiting until its new pod is ready.",
	ApplyServices: "Run `kubeadm init phase control-plane apiserver --config FILE` there too, " +
		"with an InitConfiguration in FILE that has the node's localAPIEndpoint.",
	ApplyProxy:   Rollout{"Do so with `kubectl -n kube-system edit configmap kube-proxy`.", restart("kube-system", "daemonset kube-proxy")}.String(),
	Reboot:       "systemctl reboot",
	Rejoin:       "If it had the annotation kubeadm.alpha.kubernetes.io/cri-socket, restore that too, for kubeadm upgrade.",
	ControlPlane: restoreRole,
}

// From k3s-io/k3s pkg/agent/flannel/setup.go, pkg/cluster/bootstrap.go and
// pkg/etcd/member_controller.go, and k3s-io/docs docs/networking/basic-network-options.md.
func likeK3s(name, serverUnit, showsRestart string) *Reconfiguration {
	restartServers, restartAgents := "`systemctl restart "+serverUnit+"`", "`systemctl restart "+name+"-agent`"
	return &Reconfiguration{
		PodKey: "cluster-cidr", ServiceKey: "service-cidr",
		ControllerFlag: "%s=%s in kube-controller-manager-arg", ProxyFlag: "%s=%s in kube-proxy-arg",
		ProxyFollows: true, FixedFamilies: true, EtcdFollowsNode: true, ShowsRestart: showsRestart,
		Apply:      "Do so on every server, and run " + restartServers + " on each, one at a time.",
		ApplyPods:  "Then run " + restartAgents + " on every agent.",
		ApplyProxy: "Do so on every node, and run " + restartServers + " on each server and " + restartAgents + " on each agent.",
		Reboot:     "systemctl reboot",
		ControlPlane: "If a server has the label node-role.kubernetes.io/etcd, deleting its Node removes its etcd member. " +
			"So first run `" + name + " etcd-snapshot save`, give its config the token and another server's URL as server, " +
			"and remove cluster-init. After the drain, run `systemctl stop " + serverUnit + "`. Before the reboot, move " +
			"/var/lib/rancher/" + name + "/server/db aside, so that it joins as a new member. " +
			"The label node-role.kubernetes.io/control-plane comes back by itself.",
	}
}

// Talos creates its manifests, but only upgrade-k8s updates them.
const syncTalosManifests = "Then run `talosctl upgrade-k8s --nodes NODE --to VERSION` with the running Kubernetes version, " +
	"which updates Talos' manifests."

// From siderolabs/talos internal/app/machined/pkg/controllers/k8s: control_plane.go,
// manifest_apply.go and node_apply.go.
func likeTalos(keys Reconfiguration) *Reconfiguration {
	keys.Lists, keys.ProxyFollows = true, true
	keys.Apply = "Run `talosctl apply-config --nodes NODE --file FILE` for every node, the control plane first."
	keys.ApplyPods, keys.ApplyProxy = syncTalosManifests, keys.Apply+" "+syncTalosManifests
	keys.Reboot = "talosctl reboot --nodes NODE"
	keys.ControlPlane = "Do not reset a control-plane node. Talos restores the label node-role.kubernetes.io/control-plane and its taint."
	return &keys
}

var (
	byTalos = likeTalos(Reconfiguration{
		PodKey: "cluster.network.podSubnets", ServiceKey: "cluster.network.serviceSubnets",
		ControllerFlag: "%s to %q in cluster.controllerManager.extraArgs", ProxyFlag: "%s to %q in cluster.proxy.extraArgs",
	})
	byTalosDocuments = likeTalos(Reconfiguration{
		PodKey: "KubeNetworkConfig's podSubnets", ServiceKey: "KubeNetworkConfig's serviceSubnets",
		MaskKeys:       PerFamily[string]{"KubeNetworkConfig's nodeCIDRMaskSizeIPv4", "KubeNetworkConfig's nodeCIDRMaskSizeIPv6"},
		ControllerFlag: "%s to %q in KubeControllerManagerConfig's extraArgs", ProxyField: "KubeProxyConfig's config.%s to %q",
	})
)

// From flannel-io/flannel pkg/subnet/kube/kube.go and pkg/backend/vxlan/vxlan.go.
var flannelProcedure = CNIProcedure{
	CoversNodes: true, Family: PerFamily[string]{"Flannel's EnableIPv4", "Flannel's EnableIPv6"},
	// pkg/trafficmngr sets up a family's rules if it has a network, even if it is off.
	WithoutFamily: PerFamily[string]{"remove Flannel's Network, which it uses even then", "remove Flannel's IPv6Network, on which it would panic"},
	RestartsTwice: true, // handleUpdateLeaseEvent drops an update that leaves one family's annotations as they were.
	Apply: map[string]Rollout{
		"": {
			"Apply that to the ConfigMap kube-flannel-cfg (in the Helm chart, the networks are podCidr and podCidrv6).",
			restart("kube-flannel", "daemonset kube-flannel-ds"),
		},
		"k3s":   {}, // it runs inside k3s
		"rke2":  {awaitChart, restart("kube-system", "daemonset kube-flannel-ds")},
		"talos": {"", restart("kube-system", "daemonset kube-flannel")},
	},
	Run: map[string][]string{"kubeadm": {
		"move IPv4", "widen IPv4", "narrow IPv4", "shrink the IPv4 blocks", "grow the IPv4 blocks", "add IPv6", "drop IPv6",
	}},
}

const awaitChart = "Wait until RKE2 has updated the chart."

// From projectcalico/calico manifests/canal.yaml, which has no IPv6.
var canalProcedure = CNIProcedure{
	CoversNodes: true, InterfacePrefix: "cali",
	Apply: map[string]Rollout{
		"":     {"Apply that to the ConfigMap canal-config.", restart("kube-system", "daemonset canal")},
		"rke2": {awaitChart, restart("kube-system", "daemonset rke2-canal")},
	},
}

// From tigera/docs calico/networking/ipam: migrate-pools.mdx, change-block-size.mdx
// and ipv6.mdx, which is for new clusters only.
var calicoProcedure = CNIProcedure{
	Pools: DrainPools, InterfacePrefix: "cali", BlockSize: PerFamily[string]{"blockSize", "blockSize"},
	Apply: map[string]Rollout{
		"": {Edit: "Do so in the IPPool objects with calicoctl, or in the Tigera operator's Installation if that lists the pools."},
		"tigera-operator": {Edit: "Do so in spec.calicoNetwork.ipPools, with `kubectl edit installation default`. " +
			"The operator changes pools only while Calico's API server runs."},
		"rke2": {Edit: "Do so in the HelmChartConfig rke2-calico: list every pool in installation.calicoNetwork.ipPools, " +
			"and set apiServer.enabled to true, without which the operator changes no pool."},
	},
}

var restartCilium = restart("kube-system", "deployment/cilium-operator", "daemonset/cilium")

// From cilium/cilium Documentation/network/concepts/ipam/{cluster,multi}-pool.rst
// and pkg/ipam/allocator/podcidr/podcidr.go.
var ciliumProcedure = CNIProcedure{
	Pools: EditList, InterfacePrefix: "lxc",
	List:              PerFamily[string]{"ipam.operator.clusterPoolIPv4PodCIDRList", "ipam.operator.clusterPoolIPv6PodCIDRList"},
	BlockSize:         PerFamily[string]{"ipam.operator.clusterPoolIPv4MaskSize", "ipam.operator.clusterPoolIPv6MaskSize"},
	OnDemandList:      PerFamily[string]{"spec.ipv4.cidrs", "spec.ipv6.cidrs"},
	OnDemandBlockSize: PerFamily[string]{"spec.ipv4.maskSize", "spec.ipv6.maskSize"},
	NativeRouting:     PerFamily[string]{"ipv4NativeRoutingCIDR", "ipv6NativeRoutingCIDR"},
	Family:            PerFamily[string]{"Cilium's ipv4.enabled", "Cilium's ipv6.enabled"},
	// An agent waits for a podCIDR that is required, even in a family that is off.
	WithoutFamily: PerFamily[string]{"remove k8s.requireIPv4PodCIDR if it is set", "remove k8s.requireIPv6PodCIDR if it is set"},
	Apply: map[string]Rollout{
		"":     {"Upgrade Cilium's Helm release with these values.", restartCilium},
		"rke2": {"Do so in the HelmChartConfig rke2-cilium. " + awaitChart, restartCilium},
	},
	ApplyOnDemand: Rollout{"Do so with `kubectl edit ciliumpodippool NAME`.", restart("kube-system", "deployment/cilium-operator")}.String(),
	MoveNode: "A node keeps its blocks in its CiliumNode, so restarting pods is not enough. For each, run " +
		"`kubectl drain NODE --ignore-daemonsets --delete-emptydir-data`, `kubectl delete ciliumnode NODE` and " +
		"`kubectl -n kube-system delete pod -l k8s-app=cilium --field-selector spec.nodeName=NODE`. " +
		"When its agent is ready, delete the DaemonSet pods there that have old addresses, and run `kubectl uncordon NODE`.",
}
