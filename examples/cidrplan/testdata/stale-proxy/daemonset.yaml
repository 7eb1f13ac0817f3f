apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-proxy
  namespace: kube-system
spec:
  template:
    spec:
      containers:
        - name: kube-proxy
          image: kube-proxy:v1.21.2
          command: [kube-proxy, --config=/var/lib/kube-proxy/config.conf]
