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
# one in storageClassName. User 65532 must be able to write in the volume's top.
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
---
# Read at the start: after a change, run `kubectl rollout restart statefulset/tentbox`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tentbox
  namespace: tentbox
data:
  tentbox.toml: |
    # A pod cannot be paused, so after this long an idle one is removed.
    pause_after = "5m"

    [boxes]
    runtime = "kubernetes"
    # A start only waits here. The nodes do its work.
    parallel_starts = 16

    [kubernetes]
    registry = "registry.example.com"

    [door]
    listen = "0.0.0.0:8400"

    [api]
    listen = "0.0.0.0:8401"
    keys.product.key_env = "TENTBOX_KEY"
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tentbox
  namespace: tentbox
spec:
  # Each replica is an orchestrator with a home, and so workspaces, of its own.
  replicas: 1
  podManagementPolicy: Parallel
  serviceName: tentbox
  selector:
    matchLabels:
      app.kubernetes.io/component: orchestrator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tentbox
        app.kubernetes.io/component: orchestrator
    spec:
      serviceAccountName: tentbox
      enableServiceLinks: false
      # On SIGTERM, requests under way get 20 s, and then the boxes are removed.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise each start would open every file of the home to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: tentbox
          image: registry.example.com/tentbox/orchestrator:0.1.0
          env:
            # Below the volume's top, which stays root's.
            - name: TENTBOX_HOME
              value: /var/lib/tentbox/home
            # kubectl -n tentbox create secret generic tentbox --from-literal=key=$(openssl rand -hex 32)
            - name: TENTBOX_KEY
              valueFrom:
                secretKeyRef: { name: tentbox, key: key }
          ports:
            - { name: door, containerPort: 8400 }
            - { name: api, containerPort: 8401 }
            - { name: link, containerPort: 8402 }
          startupProbe:
            tcpSocket: { port: api }
            periodSeconds: 1
            failureThreshold: 300
          # A port stays open when the process behind it hangs.
          livenessProbe:
            exec:
              command: [tentbox, status]
            periodSeconds: 30
            timeoutSeconds: 20
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: home, mountPath: /var/lib/tentbox }
            - { name: boxes, mountPath: /var/lib/tentbox-boxes }
            - { name: config, mountPath: /etc/tentbox.toml, subPath: tentbox.toml }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: boxes
          persistentVolumeClaim: { claimName: tentbox-boxes }
        - name: config
          configMap: { name: tentbox }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    # SQLite lives here, so give it a disk and not a network file system.
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 50Gi
---
# Names each replica: tentbox-0.tentbox, tentbox-1.tentbox and so on.
apiVersion: v1
kind: Service
metadata:
  name: tentbox
  namespace: tentbox
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: orchestrator
---
# These two lead to the first replica alone, since no other knows its workspaces. They are apart so
# that the door can be published without the API.
apiVersion: v1
kind: Service
metadata:
  name: tentbox-door
  namespace: tentbox
spec:
  selector:
    statefulset.kubernetes.io/pod-name: tentbox-0
  ports:
    - { name: door, port: 8400, targetPort: door }
---
apiVersion: v1
kind: Service
metadata:
  name: tentbox-api
  namespace: tentbox
spec:
  selector:
    statefulset.kubernetes.io/pod-name: tentbox-0
  ports:
    - { name: api, port: 8401, targetPort: api }
