# Tentbox on Kubernetes. docs/kubernetes.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: tentbox
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tentbox
  namespace: tentbox
---
# Whoever may create pods can mount every secret and claim of the namespace, so keep nothing else
# in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tentbox
  namespace: tentbox
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tentbox
  namespace: tentbox
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tentbox
subjects:
  - kind: ServiceAccount
    name: tentbox
    namespace: tentbox
---
# The boxes' folders, which every node mounts. Unless the default storage class can do that, name
# one in storageClassName.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tentbox-boxes
  namespace: tentbox
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
---
# Nothing reaches a box, and a box reaches only an orchestrator's link port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tentbox-boxes
  namespace: tentbox
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/component: box
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/component: orchestrator
      ports:
        - protocol: TCP
          port: 8402
