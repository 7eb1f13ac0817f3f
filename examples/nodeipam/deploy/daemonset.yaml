# One replica on each control-plane node. The CNI waits for pod CIDRs, so this
# must run with no pod network, no Services and no ready node.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodeipam
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodeipam
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodeipam
    spec:
      serviceAccountName: nodeipam
      priorityClassName: system-cluster-critical
      hostNetwork: true
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      tolerations:
        - operator: Exists # installers taint their servers in many ways
      containers:
        - name: nodeipam
          image: nodeipam:dev # build it from the Dockerfile, and name your own registry
          command: [/nodeipam]
          args:
            - --pools-file=/etc/nodeipam/pools.yaml
            - --metrics-bind-address=[$(KUBERNETES_SERVICE_HOST)]:9740 # the brackets work for both IP families
            - --health-probe-bind-address=127.0.0.1:9741
          env:
            # This node's own API server. Leave an IPv6 address bare: the client adds the brackets.
            - name: KUBERNETES_SERVICE_HOST
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            - name: KUBERNETES_SERVICE_PORT
              value: "6443"
          ports:
            - {name: metrics, containerPort: 9740}
          startupProbe: # outlasts --api-wait, so that the controller's own error is seen
            httpGet: {host: 127.0.0.1, port: 9741, path: /healthz}
            periodSeconds: 5
            failureThreshold: 30
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: 9741, path: /healthz}
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 9741, path: /readyz}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: pools, mountPath: /etc/nodeipam, readOnly: true}
      volumes:
        - name: pools
          configMap: {name: nodeipam}
