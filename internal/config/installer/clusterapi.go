package installer

import (
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// clusterAPI reads Cluster API's objects. It holds them until it is known which
// Cluster is meant.
type clusterAPI struct {
	kubeadm
	spec                    tree.Node   // of that Cluster
	others                  []tree.Node // the Clusters that are left out
	controlPlanes, machines []tree.Node
	infrastructure          []tree.Node // providers' clusters that have an endpoint
}

func newClusterAPI(c *reader.Context) reader.Reader {
	r := &clusterAPI{kubeadm: kubeadm{c}}
	return reader.Reader{
		Marks: reader.Marks{Signs: "controlPlaneEndpoint cidrBlocks"},
		Kinds: []reader.Kind{
			reader.On(r.cluster, "Cluster", "cluster.x-k8s.io"),
			reader.On(func(doc tree.Node) { r.machines = append(r.machines, doc) }, "MachineDeployment MachinePool", "cluster.x-k8s.io"),
			reader.On(func(doc tree.Node) { r.controlPlanes = append(r.controlPlanes, doc) }, "KubeadmControlPlane", "controlplane.cluster.x-k8s.io"),
		},
		Object: r.providerCluster, Finish: r.finish,
	}
}

// providerCluster keeps a provider's cluster, such as a VSphereCluster, whose
// endpoint Cluster API copies to the Cluster.
func (r *clusterAPI) providerCluster(doc tree.Node, k reader.GroupKind) bool {
	if k.Group != "infrastructure.cluster.x-k8s.io" || doc.Get("spec", "controlPlaneEndpoint", "host").IsEmpty() {
		return false
	}
	r.infrastructure = append(r.infrastructure, doc)
	return true
}

func (r *clusterAPI) finish() {
	ours := r.spec.Get("infrastructureRef", "name")
	for _, doc := range r.infrastructure {
		if !ours.Exists() || ours.Text() == doc.Get("metadata", "name").Text() {
			r.endpoint(doc.Get("spec"))
		}
	}
	otherClusters, otherControlPlanes := map[string]bool{}, map[string]bool{}
	for _, doc := range r.others {
		otherClusters[doc.Get("metadata", "name").Text()] = true
		otherControlPlanes[doc.Get("spec", "controlPlaneRef", "name").Text()] = true
	}
	controlPlanes, machines := map[string]tree.Node{}, map[string]tree.Node{} // replicas, by name
	for _, doc := range r.controlPlanes {
		if name := doc.Get("metadata", "name").Text(); !otherControlPlanes[name] {
			r.kubeadmControlPlane(doc.Get("spec"))
			controlPlanes[name] = doc.Get("spec", "replicas")
		}
	}
	for _, doc := range r.machines {
		if !otherClusters[doc.Get("spec", "clusterName").Text()] {
			machines[doc.Get("metadata", "name").Text()] = doc.Get("spec", "replicas")
		}
	}
	if spec := r.spec; spec.Exists() {
		// A topology makes such objects, so they are not counted beside it.
		made := slices.AppendSeq(slices.Collect(maps.Values(controlPlanes)), maps.Values(machines))
		r.ExpectNodes(max(sumReplicas(made), sumReplicas(topologyReplicas(spec.Get("topology")))), spec)
	}
}

func (r *clusterAPI) cluster(doc tree.Node) {
	if !r.SameCluster(plan.ClusterAPI, doc.Get("metadata", "name")) {
		r.others = append(r.others, doc)
		return
	}
	spec := doc.Get("spec")
	r.spec = spec
	s := field.Syntax{Component: plan.ClusterAPI, Rules: field.OnePerItem | field.NoZeros}
	network := spec.Get("clusterNetwork")
	r.CheckTypes(network, field.Types{Decoder: field.APIServer, Lists: "pods.cidrBlocks services.cidrBlocks"})
	switch spec.Get("controlPlaneRef", "kind").Text() {
	case "": // A ClusterClass names it.
	case "KubeadmControlPlane":
		s = s.With(field.OnePerFamily) // It joins them for kubeadm.
		r.DefaultRanges(network.Get("services", "cidrBlocks"), s.As(plan.RoleService), cidr.IPv4)
	default:
		s.Component = plan.ClusterAPIProvider
	}
	r.SetRanges(network.Get("pods", "cidrBlocks"), statement.Config, s.As(plan.RolePod))
	r.SetRanges(network.Get("services", "cidrBlocks"), statement.Config, s.As(plan.RoleService))
	r.SetVersion(statement.ClusterVersion, spec.Get("topology", "version"), statement.Config)
	r.endpoint(spec)
}

func (r *clusterAPI) endpoint(spec tree.Node) {
	host, port := spec.Get("controlPlaneEndpoint", "host"), spec.Get("controlPlaneEndpoint", "port").Text()
	if host.Text() != "" && !field.IsPlaceholder(host.Text()) && !field.IsPlaceholder(port) && strings.Trim(port, "0") != "" {
		host = host.WithText(net.JoinHostPort(host.Text(), port))
	}
	r.Endpoint(host, plan.ClusterAPI)
}

func (r *clusterAPI) kubeadmControlPlane(spec tree.Node) {
	config := spec.Get("kubeadmConfigSpec")
	r.SetVersion(statement.ClusterVersion, spec.Get("version"), statement.Config)
	cluster := config.Get("clusterConfiguration")
	r.controlPlane(cluster, plan.ClusterAPI, statement.Patch)
	r.droppedRange(cluster.Get("networking", "podSubnet"), plan.RolePod, "pods")
	r.droppedRange(cluster.Get("networking", "serviceSubnet"), plan.RoleService, "services")
	r.kubeadmNode(config.Get("initConfiguration"), plan.ClusterAPI)
	r.kubeadmNode(config.Get("joinConfiguration"), plan.ClusterAPI)
	for file := range config.Get("files").Items() {
		if strings.HasPrefix(file.Get("path").Text(), "/etc/kubernetes/manifests/") && !file.Get("encoding").Exists() {
			r.Manifests(file.Get("content"))
		}
	}
}

// droppedRange reads a range in a control plane's kubeadm config. Cluster API 1.11 dropped
// those for the Cluster's, so one counts only where that has none.
func (r *clusterAPI) droppedRange(at tree.Node, role plan.Role, key string) {
	if at.IsEmpty() {
		return
	}
	s, blocks := kubeadmSyntax(plan.ClusterAPI, role), r.spec.Get("clusterNetwork", key, "cidrBlocks")
	if blocks.IsEmpty() {
		r.SetRanges(at, statement.Patch, s)
	}
	inCluster := strings.Join(blocks.Texts(), ",")
	if !r.spec.Exists() || at.Text() == inCluster || field.IsPlaceholder(at.Text()) || field.IsPlaceholder(inCluster) {
		return
	}
	r.Report(plan.SeverityWarning, plan.CodeRefusedValue,
		field.Describe(at)+": Cluster API 1.11 and later ignore it, and use the Cluster's spec.clusterNetwork."+key,
		"put the range that is meant in the Cluster's spec.clusterNetwork."+key+".cidrBlocks, and remove it here", field.Source(at), field.Source(blocks.Or(r.spec)))
}

func topologyReplicas(topology tree.Node) []tree.Node {
	var replicas []tree.Node
	workers := topology.Get("workers")
	for group := range tree.Join(topology.Get("controlPlane"), workers.Get("machineDeployments"), workers.Get("machinePools")).Items() {
		replicas = append(replicas, group.Get("replicas"))
	}
	return replicas
}

// sumReplicas skips counts that are left to a template or an autoscaler.
func sumReplicas(replicas []tree.Node) int {
	var sum uint64
	for _, n := range replicas {
		count, _ := strconv.ParseUint(n.Text(), 10, 32)
		sum += count
	}
	return int(min(sum, math.MaxInt32))
}
