# One node's probe, and a Service that leads only to it.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: probe-$NODE, namespace: default}
spec:
  selector:
    matchLabels: {probe: $NODE}
  template:
    metadata:
      labels: {probe: $NODE}
    spec:
      nodeSelector: {kubernetes.io/hostname: $NODE}
      tolerations: [{operator: Exists}]
      containers:
        - {name: probe, image: probe, command: [probe]}
---
apiVersion: v1
kind: Service
metadata: {name: $NODE, namespace: default}
spec:
  ipFamilyPolicy: PreferDualStack
  selector: {probe: $NODE}
  ports: [{port: 8080}]
