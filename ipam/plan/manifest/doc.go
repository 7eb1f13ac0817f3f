// Package manifest reads the files that describe a Kubernetes cluster into one
// [plan.Cluster], with the file and line of every value:
//
//	cluster, err := manifest.ReadFS(os.DirFS("infra"))
//	if err != nil {
//		return err
//	}
//	return plan.Verify(cluster)
//
// That is the verdict of "cidrplan check --strict": it fails on a fault, and on anything
// unread that could hide one. [plan.Check] gives only the faults.
//
// [Read] takes files that are in memory. [Load] is ReadFS with options: it leaves paths
// out, fills in variables, states ranges that no file has, and reads several clusters.
//
// It knows kubeadm, k3s, RKE2, Talos, k0s, kind, Cluster API, kOps, OpenShift,
// eksctl and Ansible inventories such as Kubespray's; Nodes, ServiceCIDRs and
// ClusterCIDRs; the control plane's and kube-proxy's flags and configs; MetalLB
// and kube-vip; Calico, Cilium and Flannel; and Docker's daemon.json. A format is
// recognized by its content. The repository's docs/formats.md lists each field
// that is read, and the limits on input.
//
// These files hold keys and tokens. Errors and findings quote only names and the
// offending value.
//
// The functions are safe to call concurrently. The Inputs of one call of Load share
// state, and are not.
package manifest
