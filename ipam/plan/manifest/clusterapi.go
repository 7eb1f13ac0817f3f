package manifest

import (
	"math"
	"net"
	"strconv"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// deferClusterAPI keeps an object until it is known which Cluster is meant.
func (r *reader) deferClusterAPI(doc tree.Node) { r.clusterAPI = append(r.clusterAPI, doc) }

func (r *reader) finishClusterAPI() {
	var cluster tree.Node
	others := map[string]bool{} // the clusters that are left out, and their control planes
	for _, doc := range r.clusterAPI {
		name := doc.Get("metadata", "name")
		switch {
		case hasAny(doc.Get("spec"), "clusterName", "kubeadmConfigSpec", "template"):
		case r.ofThisCluster(plan.ClusterAPI, name):
			cluster = doc
			r.clusterAPICluster(doc.Get("spec"))
		default:
			others["cluster/"+name.Text()] = true
			others["controlPlane/"+doc.Get("spec", "controlPlaneRef", "name").Text()] = true
		}
	}
	replicas := topologyReplicas(cluster.Get("spec", "topology"))
	for _, doc := range r.clusterAPI {
		name, spec := doc.Get("metadata", "name").Text(), doc.Get("spec")
		switch {
		case hasAny(spec, "kubeadmConfigSpec") && !others["controlPlane/"+name]:
			r.kubeadmControlPlane(spec)
			replicas["controlPlane/"+name] = spec.Get("replicas")
		case hasAny(spec, "clusterName") && !others["cluster/"+spec.Get("clusterName").Text()]:
			replicas["workers/"+name] = spec.Get("replicas")
		}
	}
	r.expectNodes(sumReplicas(replicas), cluster.Get("spec"))
}

func (r *reader) clusterAPICluster(spec tree.Node) {
	s := syntax{component: plan.ClusterAPI, rules: onePerItem | noZeros}
	if spec.Get("controlPlaneRef", "kind").Text() == "KubeadmControlPlane" {
		s = s.with(onePerFamily) // It joins them for kubeadm.
	}
	network := spec.Get("clusterNetwork")
	r.claimRanges(installerPods, network.Get("pods", "cidrBlocks"), stated, s.as(plan.RolePod))
	r.claimRanges(installerServices, network.Get("services", "cidrBlocks"), stated, s.as(plan.RoleService))
	r.claimVersion(clusterVersion, spec.Get("topology", "version"), stated)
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

func topologyReplicas(topology tree.Node) map[string]tree.Node {
	replicas := map[string]tree.Node{"topology": topology.Get("controlPlane", "replicas")}
	for _, key := range []string{"machineDeployments", "machinePools"} {
		for group := range topology.Get("workers", key).Items() {
			replicas["topology/"+group.Get("name").Text()] = group.Get("replicas")
		}
	}
	return replicas
}

// sumReplicas passes over counts that are left to a template or an autoscaler.
// The objects that a topology has made are not counted beside it.
func sumReplicas(replicas map[string]tree.Node) int {
	var planned, made int64
	for key, n := range replicas {
		count, _ := strconv.ParseUint(n.Text(), 10, 31)
		if strings.HasPrefix(key, "topology") {
			planned += int64(count)
		} else {
			made += int64(count)
		}
	}
	return int(min(max(planned, made), math.MaxInt32))
}
