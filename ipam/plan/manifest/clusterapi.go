package manifest

import (
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// clusterAPI holds objects until it is known which Cluster is meant.
type clusterAPI struct {
	spec                    tree.Node   // of that Cluster
	others                  []tree.Node // the Clusters that are left out
	controlPlanes, machines []tree.Node
	infrastructure          []tree.Node // providers' clusters that have an endpoint
}

func (r *reader) deferControlPlane(doc tree.Node) {
	r.clusterAPI.controlPlanes = append(r.clusterAPI.controlPlanes, doc)
}

func (r *reader) deferMachines(doc tree.Node) {
	r.clusterAPI.machines = append(r.clusterAPI.machines, doc)
}

// deferInfrastructure keeps a provider's cluster, such as a VSphereCluster, whose
// endpoint Cluster API copies to the Cluster.
func (r *reader) deferInfrastructure(doc tree.Node, k kind) bool {
	if k.group != "infrastructure.cluster.x-k8s.io" || isEmpty(doc.Get("spec", "controlPlaneEndpoint", "host")) {
		return false
	}
	r.clusterAPI.infrastructure = append(r.clusterAPI.infrastructure, doc)
	return true
}

func (r *reader) finishClusterAPI() {
	ours := r.clusterAPI.spec.Get("infrastructureRef", "name")
	for _, doc := range r.clusterAPI.infrastructure {
		if !ours.Exists() || ours.Text() == doc.Get("metadata", "name").Text() {
			r.clusterAPIEndpoint(doc.Get("spec"))
		}
	}
	otherClusters, otherControlPlanes := map[string]bool{}, map[string]bool{}
	for _, doc := range r.clusterAPI.others {
		otherClusters[doc.Get("metadata", "name").Text()] = true
		otherControlPlanes[doc.Get("spec", "controlPlaneRef", "name").Text()] = true
	}
	controlPlanes, machines := map[string]tree.Node{}, map[string]tree.Node{} // replicas, by name
	for _, doc := range r.clusterAPI.controlPlanes {
		if name := doc.Get("metadata", "name").Text(); !otherControlPlanes[name] {
			r.kubeadmControlPlane(doc.Get("spec"))
			controlPlanes[name] = doc.Get("spec", "replicas")
		}
	}
	for _, doc := range r.clusterAPI.machines {
		if !otherClusters[doc.Get("spec", "clusterName").Text()] {
			machines[doc.Get("metadata", "name").Text()] = doc.Get("spec", "replicas")
		}
	}
	if spec := r.clusterAPI.spec; spec.Exists() {
		// A topology makes such objects, so they are not counted beside it.
		made := slices.AppendSeq(slices.Collect(maps.Values(controlPlanes)), maps.Values(machines))
		r.expectNodes(max(sumReplicas(made), sumReplicas(topologyReplicas(spec.Get("topology")))), spec)
	}
}

func (r *reader) clusterAPICluster(doc tree.Node) {
	if !r.ofThisCluster(plan.ClusterAPI, doc.Get("metadata", "name")) {
		r.clusterAPI.others = append(r.clusterAPI.others, doc)
		return
	}
	spec := doc.Get("spec")
	r.clusterAPI.spec = spec
	s := syntax{component: plan.ClusterAPI, rules: onePerItem | noZeros}
	if spec.Get("controlPlaneRef", "kind").Text() == "KubeadmControlPlane" {
		s = s.with(onePerFamily) // It joins them for kubeadm.
	}
	network := spec.Get("clusterNetwork")
	r.claimRanges(installerPods, network.Get("pods", "cidrBlocks"), stated, s.as(plan.RolePod))
	r.claimRanges(installerServices, network.Get("services", "cidrBlocks"), stated, s.as(plan.RoleService))
	r.claimVersion(clusterVersion, spec.Get("topology", "version"), stated)
	r.clusterAPIEndpoint(spec)
}

func (r *reader) clusterAPIEndpoint(spec tree.Node) {
	host, port := spec.Get("controlPlaneEndpoint", "host"), spec.Get("controlPlaneEndpoint", "port").Text()
	if host.Text() != "" && !isPlaceholder(host.Text()) && !isPlaceholder(port) && strings.Trim(port, "0") != "" {
		host = host.WithText(net.JoinHostPort(host.Text(), port))
	}
	r.endpoint(host, plan.ClusterAPI)
}

func (r *reader) kubeadmControlPlane(spec tree.Node) {
	config := spec.Get("kubeadmConfigSpec")
	r.claimVersion(clusterVersion, spec.Get("version"), stated)
	// What kubeadm's config leaves empty is filled in from the Cluster.
	r.kubeadmCluster(config.Get("clusterConfiguration"), plan.ClusterAPI, patched)
	r.kubeadmNode(config.Get("initConfiguration"), plan.ClusterAPI)
	r.kubeadmNode(config.Get("joinConfiguration"), plan.ClusterAPI)
	for file := range config.Get("files").Items() {
		if strings.HasPrefix(file.Get("path").Text(), "/etc/kubernetes/manifests/") && !file.Get("encoding").Exists() {
			r.manifests(file.Get("content"))
		}
	}
}

func topologyReplicas(topology tree.Node) []tree.Node {
	var replicas []tree.Node
	workers := topology.Get("workers")
	for group := range tree.Join(topology.Get("controlPlane"), workers.Get("machineDeployments"), workers.Get("machinePools")).Items() {
		replicas = append(replicas, group.Get("replicas"))
	}
	return replicas
}

// sumReplicas passes over counts that are left to a template or an autoscaler.
func sumReplicas(replicas []tree.Node) int {
	var sum uint64
	for _, n := range replicas {
		count, _ := strconv.ParseUint(n.Text(), 10, 32)
		sum += count
	}
	return int(min(sum, math.MaxInt32))
}
