package component

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
)

// unknown names the row of every component that has none of its own.
const unknown = "unknown"

// CloudController is a cloud controller manager that runs node IPAM.
const CloudController = "cloud-controller-manager"

// Given stands for a pod range that the caller gives, where nothing else is known of the allocator.
const Given = "given"

// byName is the table. Installers lead, so that an installer's default
// displaces that of a program which it starts.
var byName = index(slices.Concat(installers, kubernetes, addons))

var byProgram = indexPrograms(byName)

var kubernetes = []Row{
	{Name: "", Title: "the API server", Tool: "cluster", Pods: Cluster, Services: Cluster, Reconfigure: &byFlags, SetPools: setAnyPools},
	{Name: Given, Tool: "cluster", Pods: Cluster, AllocatorUnknown: true},
	{Name: unknown, Pods: Unknown, Services: Unknown},
	{
		Name: "kube-apiserver", Upstream: "kubernetes/kubernetes cmd/kube-apiserver/app/options/validation.go",
		Services: Flag, DefaultServices: PerFamily[string]{IPv4: "10.0.0.0/24"}, Programs: []string{"kube-apiserver"},
		Validates: Validation{MinHostBits: 3, MaxServiceHostBits: 20}, // but see LimitsServiceRange
	},
	{
		Name: "kube-controller-manager", Upstream: "kubernetes/kubernetes pkg/controller/nodeipam/ipam/cidrset/cidr_set.go",
		Pods: Flag, Services: Copy, SharesPodRange: true, Programs: []string{"kube-controller-manager"},
		Blocks: BlockLimits{MaxGap: PerFamily[int]{IPv6: 16}},
	},
	{
		Name: CloudController, Title: "the cloud controller", Upstream: "kubernetes/kubernetes cmd/cloud-controller-manager/nodeipamcontroller.go",
		Pods: Flag, Blocks: BlockLimits{MaxGap: PerFamily[int]{IPv6: 16}},
	},
	{
		Name: "talos-cloud-controller-manager", Title: "the cloud controller",
		Upstream: "siderolabs/talos-cloud-controller-manager cmd/talos-cloud-controller-manager/nodeipamcontroller.go",
		Pods:     Flag, NodeMask: masks(24, 80),
	},
	{
		Name: "azure-cloud-controller-manager", Title: "the cloud controller",
		Upstream: "kubernetes-sigs/cloud-provider-azure cmd/cloud-controller-manager/app/core.go",
		Pods:     Flag, RunsNodeIPAM: true, FamilyMasksOnly: true,
		KeepsForeignNodes: true, // pkg/nodeipam/ipam/range_allocator.go
	},
	{Name: "kube-proxy", Upstream: "kubernetes/kubernetes pkg/proxy/util/localdetector.go", PodUse: MatchesTraffic, Programs: []string{"kube-proxy"}},
	{
		Name: "servicecidr", Title: "the API server", Upstream: "kubernetes/kubernetes pkg/controlplane/controller/defaultservicecidr",
		Services: Object, PrimaryName: "kubernetes",
	},
	{
		Name: "clustercidr", Title: "the ClusterCIDR controller", Upstream: "kubernetes-sigs/node-ipam-controller pkg/apis/clustercidr/v1/validation",
		Pods: Object, Unordered: true, Blocks: BlockLimits{MinHostBits: 4},
		SetPools: setClusterCIDRs, OneBlockSize: true,
	},
	{Name: "node-ipam", Title: "nodeipam", Upstream: "examples/nodeipam", Pods: Object, SetPools: setNodeIPAMPools, Programs: []string{"nodeipam", "node-ipam-controller"}},
}

// NodeMask is kube-controller-manager's default prefix length for a node's block.
var NodeMask = PerFamily[int]{24, 64}

// GenericMaskFlag is the name of its flag for that length in a single-stack cluster.
const GenericMaskFlag = "node-cidr-mask-size"

// MaskFlag returns the name of its flag for that length in family f.
func MaskFlag(f cidr.Family) string { return GenericMaskFlag + "-" + strings.ToLower(f.String()) }

func index(rows []Row) map[string]*Row {
	table := make(map[string]*Row, len(rows))
	for i, row := range rows {
		row.Title, row.Tool, row.order = cmp.Or(row.Title, row.Name), cmp.Or(row.Tool, row.Name), i
		row.Validates.By = cmp.Or(row.Validates.By, row.Title)
		table[row.Name] = &row
	}
	return table
}

func indexPrograms(table map[string]*Row) map[string]*Row {
	programs := make(map[string]*Row)
	for _, row := range table {
		for _, name := range row.Programs {
			programs[name] = row
		}
	}
	return programs
}
