apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: talos-cloud-controller-manager
  namespace: kube-system
spec:
  template:
    spec:
      tolerations:
        - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
      containers:
        - name: talos-cloud-controller-manager
          image: talos-cloud-controller-manager:v1.8.0
          command: [/talos-cloud-controller-manager]
          args:
            - --cloud-provider=talos
            - --controllers=cloud-node,node-ipam-controller
            - --allocate-node-cidrs
