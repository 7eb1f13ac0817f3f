apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodeipam
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodeipam
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodeipam
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodeipam}
subjects:
  - {kind: ServiceAccount, name: nodeipam, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodeipam-lease
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # RBAC cannot limit this verb to a name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nodeipam, nodeipam-fence]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events] # of the election
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodeipam-lease
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodeipam-lease}
subjects:
  - {kind: ServiceAccount, name: nodeipam, namespace: kube-system}
---
# A node has no namespace, so its Events go to "default".
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodeipam-events
  namespace: default
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodeipam-events
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodeipam-events}
subjects:
  - {kind: ServiceAccount, name: nodeipam, namespace: kube-system}
