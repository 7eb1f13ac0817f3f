apiVersion: v1
kind: Pod
metadata:
  name: nodeipam
  namespace: kube-system
spec:
  hostNetwork: true
  tolerations:
    - operator: Exists
  containers:
    - name: nodeipam
      command: [/nodeipam, "--cluster-cidr=10.50.0.0/16,fd00:50::/56"]
      env:
        - {name: KUBERNETES_SERVICE_HOST, value: 192.0.2.10}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
detectLocalMode: NodeCIDR
