apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
networking:
  podSubnet: 10.50.0.0/16,fd00:50::/56
  serviceSubnet: 10.96.0.0/16,fd00:96::/112
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clusterCIDR: 10.50.0.0/16,fd00:50::/56
