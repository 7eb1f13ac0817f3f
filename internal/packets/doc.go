// Package packets tests that traffic survives the steps that cidrplan migrate prints.
//
// It runs three nodes in network namespaces, with the real kubeadm, control plane,
// kube-proxy, nodeipam and reference CNI plugins. The tests stand in for the kubelet,
// the scheduler and, unless FLANNELD names a real one, for flanneld. Run them as root
// with run.sh; go test alone skips them.
package packets
