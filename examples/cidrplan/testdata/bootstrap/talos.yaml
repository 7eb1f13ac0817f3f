version: v1alpha1
machine:
  type: controlplane
cluster:
  controlPlane:
    endpoint: https://[2001:db8::10]:6443
  network:
    cni:
      name: none
    podSubnets: ["fd00:42::/56", 10.42.0.0/16]
    serviceSubnets: ["fd00:43::/112", 10.43.0.0/16]
  proxy:
    disabled: true
