# Generated: operator/render-manifests > operator/manifests.yaml
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "allocsync"
  namespace: "allocsync"
  labels:
    app.kubernetes.io/instance: allocsync
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/version: 0.2.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: allocsync
      app.kubernetes.io/instance: "allocsync"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "allocsync"
  namespace: "allocsync"
  labels:
    app.kubernetes.io/instance: allocsync
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/version: 0.2.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "allocsync:allocsync:allocsync:cluster"
  labels:
    app.kubernetes.io/instance: allocsync
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/version: 0.2.0
rules:
  - {apiGroups: [allocsync.dev], resources: [consulworkloads], verbs: [get, list, watch, patch, update]}
  - {apiGroups: [allocsync.dev], resources: [consulworkloads/status], verbs: [patch]}
  - {apiGroups: [allocsync.dev], resources: [consulworkloads/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "allocsync:allocsync:allocsync:view"
  labels:
    app.kubernetes.io/instance: allocsync
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/version: 0.2.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [allocsync.dev], resources: [consulworkloads], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "allocsync:allocsync:allocsync:cluster"
  labels:
    app.kubernetes.io/instance: allocsync
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/version: 0.2.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "allocsync:allocsync:allocsync:cluster"}
subjects:
  - {kind: ServiceAccount, name: "allocsync", namespace: "allocsync"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "allocsync:allocsync:allocsync:home"
  namespace: "allocsync"
  labels:
    app.kubernetes.io/instance: allocsync
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/version: 0.2.0
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "allocsync:allocsync:allocsync:home"
  namespace: "allocsync"
  labels:
    app.kubernetes.io/instance: allocsync
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/version: 0.2.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "allocsync:allocsync:allocsync:home"}
subjects:
  - {kind: ServiceAccount, name: "allocsync", namespace: "allocsync"}
---
apiVersion: v1
kind: Service
metadata:
  name: "allocsync"
  namespace: "allocsync"
  labels:
    app.kubernetes.io/instance: allocsync
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/version: 0.2.0
  annotations:
    consul.hashicorp.com/service-sync: "false"
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/instance: "allocsync"
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "allocsync"
  namespace: "allocsync"
  labels:
    app.kubernetes.io/instance: allocsync
    app.kubernetes.io/name: allocsync
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: allocsync
      app.kubernetes.io/instance: "allocsync"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: allocsync
        app.kubernetes.io/name: allocsync
        app.kubernetes.io/version: 0.2.0
    spec:
      serviceAccountName: "allocsync"
      # Else a Service named allocsync-http would set ALLOCSYNC_HTTP_PORT to a URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: allocsync
              app.kubernetes.io/instance: "allocsync"
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: allocsync
              app.kubernetes.io/instance: "allocsync"
      containers:
        - name: allocsync
          image: "registry.example.com/allocsync:0.2.0"
          imagePullPolicy: IfNotPresent
          command:
            - java
            - -XX:+UseSerialGC
            - -Xms32m
            - -XX:TieredStopAtLevel=1
            - -Xmn16m
            - -Xss512k
            - -XX:MinHeapFreeRatio=25
            - -XX:MaxHeapFreeRatio=50
            - -XX:MaxRAMPercentage=60
            - -XX:+ExitOnOutOfMemoryError
            - -jar
            - /allocsync.jar
          args: [run]
          env:
            - {name: ALLOCSYNC_HTTP_PORT, value: "8080"}
            - {name: ALLOCSYNC_LEADER_ELECTION, value: "true"}
            - {name: ALLOCSYNC_LEASE_DURATION, value: "15s"}
            - {name: ALLOCSYNC_LOG_FORMAT, value: "text"}
            - {name: ALLOCSYNC_LOG_LEVEL, value: "info"}
            - {name: ALLOCSYNC_MODE, value: "catalog"}
            - {name: ALLOCSYNC_PEER_TIMEOUT, value: "30s"}
            - {name: ALLOCSYNC_PROBATION, value: "1m"}
            - {name: ALLOCSYNC_REQUEST_TIMEOUT, value: "10s"}
            - {name: ALLOCSYNC_SHUTDOWN_WAIT, value: "20s"}
            - {name: ALLOCSYNC_SPREAD, value: "auto"}
            - {name: ALLOCSYNC_SYNC_INTERVAL, value: "30s"}
            - {name: CONSUL_HTTP_ADDR, value: "consul-server.consul:8500"}
            - name: ALLOCSYNC_HOME_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: ALLOCSYNC_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
