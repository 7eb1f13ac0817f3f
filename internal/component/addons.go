package component

var addons = []Row{
	{
		Name: "calico", Title: "Calico", Upstream: "projectcalico/calico libcalico-go/lib/clientv3/ippool.go, node/pkg/lifecycle/startup",
		PodUse: OwnPool, SharesBlocks: true, OnePoolKind: true,
		FollowsPods: true, DefaultPods: PerFamily[string]{IPv4: "192.168.0.0/16"}, SparePods: "172.16.0.0/12",
		DefaultBits: PerFamily[int]{26, 122}, Blocks: BlockLimits{MaxHostBits: 12}, WindowsNetwork: "Calico",
		EnableIPv6: `add "assign_ipv6": "true" to the ipam section of cni_network_config`,
		Procedure:  &calicoProcedure,
	},
	{
		Name: "cilium", Title: "Cilium", Upstream: "cilium/cilium operator/pkg/ipam/allocator/clusterpool, pkg/ipam/cidrset, install/kubernetes/cilium/values.yaml",
		PodUse: OwnPool, LowestFirst: true, DefaultPods: PerFamily[string]{"10.0.0.0/8", "fd00::/104"},
		DefaultBits: PerFamily[int]{24, 120}, Blocks: BlockLimits{MaxGap: PerFamily[int]{IPv6: 16}},
		WaitsForPodCIDRs: true, EnableIPv6: "set ipv6.enabled to true in its values, once every node has an IPv6 podCIDR",
		DisabledPoolsCollide: true, // operator/pkg/lbipam/lbipam.go
		PoolSpan:             "with start and stop in place of cidr",
		RenewBlock:           "drain it, delete its CiliumNode and restart the Cilium agent on it",
		Procedure:            &ciliumProcedure,
		Programs:             []string{"cilium-agent", "cilium-operator"}, ConfigMap: "cilium-config",
	},
	{
		Name: "flannel", Title: "Flannel", Upstream: "flannel-io/flannel pkg/subnet/kube/kube.go, chart/kube-flannel/values.yaml",
		PodUse: CoversNodes, PodKeys: PerFamily[string]{"Network", "IPv6Network"}, DefaultPods: PerFamily[string]{IPv4: "10.244.0.0/16"},
		EnableIPv6: `set "EnableIPv6": true and an IPv6Network that covers the IPv6 pod range (podCidrv6 in the chart), once every node has an IPv6 podCIDR`,
		Procedure:  &flannelProcedure, Programs: []string{"flanneld", "kube-flannel"},
	},
	{Name: "canal", Title: "Canal", Tool: "flannel", Upstream: "projectcalico/calico manifests/canal.yaml", Procedure: &canalProcedure},
	{Name: "metallb", Title: "MetalLB", Upstream: "metallb/metallb internal/config/config.go"},
	{Name: "kube-vip", Upstream: "kube-vip/kube-vip-cloud-provider pkg/provider/loadBalancer.go", PoolsMayOverlap: true, PoolSpan: `under a key that begins with "range-"`},
	{
		Name: "docker", Title: "Docker", Upstream: "moby/moby daemon/libnetwork/ipamutils/utils.go",
		BridgeConfig: "daemon.json", DefaultReserved: []string{"172.17.0.0-172.31.255.255", "192.168.0.0/16"},
	},
}
