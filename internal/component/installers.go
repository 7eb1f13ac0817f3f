package component

import "example.com/cidrplan/proxymode"

// These also apply to the installers that hand their ranges to kubeadm.
var (
	kubeadmServices = PerFamily[string]{IPv4: "10.96.0.0/12"}
	kubeadmRules    = Validation{
		By: "kubeadm", MinHostBits: 4, MaxServiceHostBits: 20, MaxMaskGap: 16, MaskIfAllocating: true, IgnoresGenericMask: true,
	}
)

// RKE2 is built on k3s.
var (
	k3sPods     = PerFamily[string]{"10.42.0.0/16", "fd00:42::/56"}
	k3sServices = PerFamily[string]{"10.43.0.0/16", "fd00:43::/112"}
	k3sRules    = Validation{DNSAtTenth: true, SameFamilies: true, SamePrimary: true, NodeIPPerFamily: true, NoIPv6OnWindows: true}
)

var installers = []Row{
	{
		Name: "kubeadm", Upstream: "kubernetes/kubernetes cmd/kubeadm/app/apis/kubeadm/validation/validation.go",
		Pods: Installer, Services: Installer, DefaultServices: kubeadmServices,
		Validates: kubeadmRules, BoundsPools: true,
		ServicesIfPods: true, // cmd/kubeadm/app/phases/controlplane/manifests.go
		// cmd/kubeadm/app/componentconfigs/kubeproxy.go
		ProxyMode:   ByVersion[proxymode.Mode]{Value: proxymode.IPTables, Since: release(37)},
		Reconfigure: &byKubeadm,
	},
	{
		Name: "kind", Upstream: "kubernetes-sigs/kind pkg/apis/config/v1alpha4/default.go",
		Pods: Installer, DefaultPods: PerFamily[string]{"10.244.0.0/16", "fd00:10:244::/56"},
		Services: Installer, DefaultServices: PerFamily[string]{"10.96.0.0/16", "fd00:10:96::/112"},
		Validates: kubeadmRules, BoundsPools: true, DefaultCNI: "kindnet", ProxyMode: always(proxymode.IPTables),
	},
	{
		Name: "cluster-api", Upstream: "kubernetes-sigs/cluster-api bootstrap/kubeadm/reconcilers/kubeadmconfig/kubeadmconfig_controller.go",
		Pods: Installer, Services: Installer, DefaultServices: kubeadmServices, Validates: kubeadmRules, SharesPodRange: true,
	},
	{
		Name: "cluster-api-provider", Title: "cluster-api", Tool: "cluster-api", Upstream: "kubernetes-sigs/cluster-api core/webhooks/admission/cluster.go",
		Pods: Installer, Services: Installer,
	},
	{
		Name: "k3s", Upstream: "k3s-io/k3s pkg/cli/server/server.go",
		Pods: Installer, DefaultPods: k3sPods, Services: Installer, DefaultServices: k3sServices, Validates: k3sRules,
		DefaultCNI: "flannel", ProxyMode: always(proxymode.IPTables),
		Reconfigure: likeK3s("k3s", "k3s", "No dump shows that, but `systemctl status k3s k3s-agent` shows when it started on a node."),
	},
	{
		Name: "rke2", Tool: "k3s", Upstream: "rancher/rke2 pkg/cli/cmds/server.go",
		Pods: Installer, DefaultPods: k3sPods, Services: Installer, DefaultServices: k3sServices, Validates: k3sRules,
		DefaultCNI: "canal", ProxyMode: always(proxymode.IPTables),
		WindowsNetworks: map[string]string{"calico": "Calico", "flannel": "flannel.4096"}, // pkg/windows
		Reconfigure:     likeK3s("rke2", "rke2-server", ""),
	},
	{
		Name: "talos", Upstream: "siderolabs/talos pkg/machinery/constants/constants.go",
		Pods: Installer, DefaultPods: PerFamily[string]{"10.244.0.0/16", "fc00:db8:10::/56"},
		Services: Installer, DefaultServices: PerFamily[string]{"10.96.0.0/12", "fc00:db8:20::/112"},
		Validates: Validation{DNSAtTenth: true}, DefaultCNI: "flannel",
		SetsNodeIP: true, // internal/app/machined/pkg/controllers/k8s/kubelet_spec.go
		// internal/app/machined/pkg/controllers/k8s/control_plane.go
		ProxyMode:   ByVersion[proxymode.Mode]{Value: proxymode.NFTables, Since: release(31), Before: proxymode.IPTables},
		Reconfigure: byTalos,
	},
	{
		Name: "talos-network", Title: "talos", Tool: "talos", Upstream: "siderolabs/talos pkg/machinery/config/types/k8s/network.go",
		Pods: Installer, Services: Installer, NodeMask: masks(24, 64), DefaultCNI: "flannel", SetsNodeIP: true,
		Validates:   Validation{MinHostBits: 4, MaxServiceHostBits: 20, MaxMaskGap: 16, IgnoresMaskFlags: true, SameFamilies: true},
		Reconfigure: byTalosDocuments,
	},
	{
		Name: "k0s", Upstream: "k0sproject/k0s pkg/apis/k0s/v1beta1/network.go",
		Pods: Installer, DefaultPods: PerFamily[string]{IPv4: "10.244.0.0/16"},
		Services: Installer, DefaultServices: PerFamily[string]{IPv4: "10.96.0.0/12"},
		DefaultCNI: "kuberouter", ProxyMode: always(proxymode.IPTables),
		// pkg/component/controller/controllermanager.go
		NodeMask:                 ByVersion[PerFamily[int]]{Value: PerFamily[int]{24, 117}, Since: release(34), Before: PerFamily[int]{24, 110}},
		GenericMaskIfSingleStack: true,
	},
	{
		Name: "kops", Title: "kOps", Upstream: "kubernetes/kops upup/pkg/fi/cloudup/populate_cluster_spec.go",
		Pods: Installer, Services: Installer, DefaultServices: PerFamily[string]{"100.64.0.0/13", "fd00:5e4f:ce::/108"},
		DefaultNetwork: "100.64.0.0/10", DefaultCNI: "kubenet", PodsWithin: "nonMasqueradeCIDR",
		Validates: Validation{NoPodsIn: []string{"node"}}, // pkg/apis/kops/validation/validation.go
	},
	{
		Name: "openshift", Title: "OpenShift", Upstream: "openshift/installer pkg/types/defaults/installconfig.go",
		PodUse: OwnPool, DefaultPods: PerFamily[string]{IPv4: "10.128.0.0/14"}, DefaultBits: PerFamily[int]{23, 64},
		Services: Installer, DefaultServices: PerFamily[string]{IPv4: "172.30.0.0/16"}, DefaultNetwork: "10.0.0.0/16",
		// OVN's join, transit and masquerade subnets, and the rules, are in pkg/types/validation/installconfig.go.
		DefaultReserved: []string{"100.64.0.0/16", "100.88.0.0/16", "169.254.0.0/17", "fd98::/64", "fd97::/64", "fd69::/112"},
		Validates: Validation{
			MaxServiceHostBits: 20, NoPodsIn: []string{"node", "service", "reserved"}, PodsForServices: true,
			NoNodesInOwn: "move the nodes or, if that is the IPv4 join subnet, set ovnKubernetesConfig.ipv4.internalJoinSubnet to a free range",
		},
	},
	{
		Name: "eksctl", Title: "EKS", Upstream: "eksctl-io/eksctl pkg/apis/eksctl.io/v1alpha5/vpc.go",
		Services: Installer, DefaultNetwork: "192.168.0.0/16",
		OperatorPods: "172.16.0.0/16", // tigera/operator pkg/controller/ippool/defaults.go
		// The EKS API's KubernetesNetworkConfigRequest.
		Validates: Validation{MinHostBits: 8, MaxServiceHostBits: 20, ServicesWithin: []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"}},
	},
	{
		Name: "kubespray", Title: "Kubespray", Upstream: "kubernetes-sigs/kubespray roles/kubespray_defaults/defaults/main/main.yml",
		Pods: Installer, DefaultPods: PerFamily[string]{"10.233.64.0/18", "fd85:ee78:d8a6:8607::1:0/112"},
		Services: Installer, DefaultServices: PerFamily[string]{"10.233.0.0/18", "fd85:ee78:d8a6:8607::1000/116"},
		NodeMask: masks(24, 120), Validates: kubeadmRules, SharesPodRange: true, DefaultCNI: "calico", ProxyMode: always(proxymode.IPVS),
	},
}
