# What flanneld or its stand-in needs, under the names that the steps use.
apiVersion: v1
kind: Namespace
metadata: {name: kube-flannel}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: flannel, namespace: kube-flannel}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: flannel}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: flannel, namespace: kube-flannel}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-flannel-cfg, namespace: kube-flannel}
data:
  net-conf.json: '$NET_CONF'
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-flannel-ds, namespace: kube-flannel}
spec:
  selector:
    matchLabels: {app: flannel}
  template:
    metadata:
      labels: {app: flannel}
    spec:
      hostNetwork: true
      serviceAccountName: flannel
      tolerations: [{operator: Exists}]
      containers:
        - name: kube-flannel
          image: flannel
          command: [flanneld, --ip-masq, --kube-subnet-mgr, --healthz-ip=127.0.0.1, --healthz-port=8081]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 8081, path: /readyz}
          volumeMounts:
            - {name: config, mountPath: /etc/kube-flannel}
            - {name: run, mountPath: /run/flannel}
      volumes:
        - {name: config, configMap: {name: kube-flannel-cfg}}
        - {name: run, hostPath: {path: /run/flannel}}
