image:
  # Required, unless this chart is a published one. operator/build-image builds and pushes an image.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Every Secret named here must exist in the release's namespace.
consul:
  # Required, unless addressSecret is set: host:port, http://host:port or https://host:port.
  # Except in agent mode it may be a comma list. $(NAME) stands for a variable of extraEnv.
  address: ""
  addressSecret: {name: "", key: address}
  # The token and the certificates are mounted as files, and read again when they change.
  tokenSecret: {name: "", key: token}
  # Instead of tokenSecret: the path of a file that something else provides, such as Vault's agent or one of extraVolumes.
  tokenFile: ""
  # Instead of any token: the auth method that the operator logs in to, as its Pod's ServiceAccount.
  loginMethod: ""
  # With loginMethod: the path of another bearer token, such as a projected one with Consul's audience.
  loginTokenFile: ""
  # Where the logins of the operator and of identities go, for a global auth method in the primary datacenter.
  loginDatacenter: ""
  # For Consul Enterprise: where everything of this install lives.
  namespace: ""
  partition: ""
  tls:
    # Default: the JRE's authorities.
    caSecret: {name: "", key: ca.crt}
    # For mutual TLS.
    clientSecret: {name: "", certKey: tls.crt, keyKey: tls.key}
    # Instead of those two Secrets: paths, like tokenFile.
    caFile: ""
    certFile: ""
    keyFile: ""
    # The name in Consul's certificate, if it is not the address's.
    serverName: ""
    verify: true

# catalog, nodes or agent. After a change to agent, or a change of clusterId, purge the old one.
mode: catalog
# The port of each node's agent, in nodes mode and while leaving it. Default: that of consul.address.
agentPort: ""
# auto, true or false: whether instances go on several catalog nodes. With ACLs, true needs a rule for those nodes.
spread: auto
# Default: from the UID of kube-system. Required when namespaces are listed.
clusterId: ""
# Default: all. With a list, the operator gets Roles alone.
namespaces: []
# A reason drains every instance of the install, until it is emptied again.
maintenance: ""
# With listed namespaces: adds a ClusterRole to read nodes, for node ports, zones, $(node.label.KEY), and drained or lost nodes.
readNodes: false
# With listed namespaces and the feature gateway: further namespaces whose Gateways the operator may read.
gatewayNamespaces: []
# Holds the Lease, and the tokens that come from logins. Default: the release's namespace.
homeNamespace: ""
# Any of exec, restart, upstreams, annotations, ingress, gateway and secrets. Each adds the rights that it needs.
features: []
# The CIDRs that checks may probe besides the selected Pods, or [none]. Default: all but loopback and link-local.
checkTargets: []
# For the probes that the operator runs itself. The files are read again when they change.
checkTls:
  # Authorities to trust besides the JRE's.
  caSecret: {name: "", key: ca.crt}
  # A client certificate for GET, HEAD and gRPC checks. It needs checkTargets.
  clientSecret: {name: "", certKey: tls.crt, keyKey: tls.key}
# Registers the leader in Consul as the service allocsync, at its Pod's IP.
registerSelf: false
# With registerSelf: another address than the Pod's IP.
selfAddress: ""

# For the feature annotations.
serviceSync:
  # Goes before each Service's name.
  prefix: ""
  # Puts a hyphen and the namespace after it.
  namespaceSuffix: false
  # Also syncs Services that have no service-sync annotation.
  byDefault: false
  # The first tag of every instance.
  tag: k8s
  # No Service of these namespaces is synced.
  denyNamespaces: []
  # Whether Services of the type ClusterIP are synced.
  clusterIP: true
  # The node's address for a NodePort Service: externalFirst, external or internal.
  nodeAddress: externalFirst
  # Registers a LoadBalancer Service's endpoints instead of its load balancer.
  loadBalancerEndpoints: false
  # Registers a Service at the host of the Ingress that leads to it. It needs the feature ingress.
  ingress: false
  # With ingress: at that Ingress's address instead of its host.
  ingressAddresses: false

identity:
  # The name of a kubernetes auth method in Consul. Setting it turns identities on.
  authMethod: ""
  # For a jwt auth method: the audience of the ServiceAccounts' tokens. Default: the API server's own.
  audience: ""
  # The ServiceAccount of a workload that names none, where it exists and consents.
  serviceAccountName: ""
  # Refuses services and upstreams that have no identity.
  required: false
  # The operator may request ServiceAccount tokens in these namespaces only.
  namespaces: []

# The names that each namespace may register, such as {shop: [cart, "shop-*"], "*": ["$(workload.namespace)-*"]}.
# Default: a name belongs to the first namespace that declares it.
serviceNames: {}
# Added to every service, with variables. A service's own meta wins.
defaults:
  tags: []
  meta: {}

# The cluster ids of the other installs whose dead instances this one takes out while their operator is gone, or [none].
# Default: all on the same Consul whose nodes the token may write.
peers: []
peerTimeout: 30s

syncInterval: 30s
probation: 1m
requestTimeout: 10s
# Without it there can be one replica only.
leaderElection: true
leaseDuration: 15s
# The Pod's grace period is 10 seconds more.
shutdownWaitSeconds: 20

log:
  # text or json.
  format: text
  level: info

crd:
  # Set it to false in all but one release of a cluster.
  install: true

rbac:
  # Lets everyone with the role edit or admin write workloads. It needs checkTargets.
  aggregateToEdit: false

serviceAccount:
  # With false, name is required. The chart grants its rights to that account.
  create: true
  # Default: the name of the Deployment.
  name: ""
  annotations: {}

# Takes the place of "allocsync" in the objects' names and in the label app.kubernetes.io/name.
# That label is in the Deployment's selector, which Kubernetes does not let an upgrade change.
nameOverride: ""
# The objects' whole name.
fullnameOverride: ""
# Added to every object, and to the Pods.
commonLabels: {}

replicas: 2
httpPort: 8080
# The IP address that httpPort listens on, such as $(POD_IP) from extraEnv. Default: all.
httpBind: ""
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 512Mi}
# The heap follows resources.limits.memory.
jvmFlags:
  - -XX:+UseSerialGC
  - -Xms32m
  # These six keep the process small: one compiler, a small young generation, and heaps that stay near what is live.
  - -XX:TieredStopAtLevel=1
  - -Xmn16m
  - -Xss512k
  - -XX:MinHeapFreeRatio=25
  - -XX:MaxHeapFreeRatio=50
  - -XX:TrimNativeHeapInterval=10000
  - -XX:MaxRAMPercentage=60
  - -XX:+ExitOnOutOfMemoryError

# Set runAsUser, runAsGroup and fsGroup to null where the platform assigns them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
# A replica leaves a node that is not ready or unreachable after 30 s, unless one of these covers that taint.
tolerations: []
affinity: {}
# Default: across nodes and zones, where there are several.
topologySpreadConstraints: []
# As in a Pod. A variable here takes the place of the chart's own of that name.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# With true, each replica needs a node of its own, on which httpPort is free.
hostNetwork: false
# Default: ClusterFirst, or ClusterFirstWithHostNet with hostNetwork.
dnsPolicy: ""
dnsConfig: {}

# A NetworkPolicy for the operator's Pods, which lets traffic in to httpPort only.
networkPolicy:
  enabled: false
  # The peers that may reach httpPort. Default: all.
  ingressFrom: []
  # Egress rules, which must cover the API server, Consul and all that is probed. DNS is added. Default: no limit.
  egress: []

# Adds a metric with the instances of each workload, which the alert AllocsyncServiceIsDown needs.
workloadMetrics: false
# The first two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  # The address of the manual's folder, for each alert's runbook_url. A released chart has that of its release.
  docsUrl: ""
  labels: {}
# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
