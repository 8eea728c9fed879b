{{/* The container's variables. extraEnv comes first, so that a setting can refer to one of those as $(NAME). */}}
{{- define "allocsync.env" -}}
{{- $own := include "allocsync.settings" . | fromYaml }}
{{- range .Values.extraEnv }}
{{- $_ := unset $own .name }}
- {{ toJson . }}
{{- end }}
{{- range $name, $value := $own }}
{{- if kindIs "map" $value }}
- {name: {{ $name }}, valueFrom: {{ toJson $value }}}
{{- else if $value }}
- {name: {{ $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}
{{- end }}

{{/* Each setting's text, or its valueFrom. Those that are empty or a bare false are left out of the Pod. */}}
{{- define "allocsync.settings" -}}
{{- with .Values }}
ALLOCSYNC_MODE: {{ quote .mode }}
ALLOCSYNC_AGENT_PORT: {{ quote .agentPort }}
ALLOCSYNC_SPREAD: {{ quote .spread }}
ALLOCSYNC_CLUSTER_ID: {{ quote .clusterId }}
ALLOCSYNC_NAMESPACES: {{ join "," .namespaces | quote }}
ALLOCSYNC_FEATURES: {{ join "," .features | quote }}
ALLOCSYNC_CHECK_TARGETS: {{ join "," .checkTargets | quote }}
ALLOCSYNC_MAINTENANCE: {{ default "" .maintenance | quote }}
ALLOCSYNC_SYNC_INTERVAL: {{ quote .syncInterval }}
ALLOCSYNC_PROBATION: {{ quote .probation }}
ALLOCSYNC_PEERS: {{ join "," .peers | quote }}
ALLOCSYNC_PEER_TIMEOUT: {{ default "" .peerTimeout | quote }}
ALLOCSYNC_REQUEST_TIMEOUT: {{ quote .requestTimeout }}
ALLOCSYNC_SHUTDOWN_WAIT: "{{ int .shutdownWaitSeconds }}s"
ALLOCSYNC_LEADER_ELECTION: {{ empty (include "allocsync.isOff" .leaderElection) | quote }}
ALLOCSYNC_LEASE_DURATION: {{ quote .leaseDuration }}
ALLOCSYNC_HTTP_PORT: {{ int .httpPort | quote }}
ALLOCSYNC_HTTP_BIND: {{ quote .httpBind }}
ALLOCSYNC_HOME_NAMESPACE: {{ with .homeNamespace }}{{ quote . }}{{ else }}{fieldRef: {fieldPath: metadata.namespace}}{{ end }}
ALLOCSYNC_NODE_NAME: {fieldRef: {fieldPath: spec.nodeName}}
{{- if .registerSelf }}
ALLOCSYNC_SELF_ADDRESS: {{ with .selfAddress }}{{ quote . }}{{ else }}{fieldRef: {fieldPath: status.podIP}}{{ end }}
{{- end }}
ALLOCSYNC_LOG_FORMAT: {{ quote .log.format }}
ALLOCSYNC_LOG_LEVEL: {{ quote .log.level }}
ALLOCSYNC_WORKLOAD_METRICS: {{ toJson .workloadMetrics }}
ALLOCSYNC_AUTH_METHOD: {{ quote .identity.authMethod }}
ALLOCSYNC_AUTH_AUDIENCE: {{ quote .identity.audience }}
ALLOCSYNC_REQUIRE_IDENTITY: {{ .identity.required }}
ALLOCSYNC_DEFAULT_IDENTITY: {{ default "" .identity.serviceAccountName | quote }}
{{- /* Kubernetes turns $$ into $, and leaves a $(variable) alone that the Pod does not have. */}}
{{- range $name, $value := dict "SERVICE_NAMES" .serviceNames "DEFAULT_TAGS" (.defaults).tags "DEFAULT_META" (.defaults).meta }}
ALLOCSYNC_{{ $name }}: {{ if $value }}{{ toJson $value | replace "$$" "$$$$" | toJson }}{{ end }}
{{- end }}
{{- end }}
{{- if has "annotations" .Values.features }}
{{- with .Values.serviceSync }}
ALLOCSYNC_SERVICE_PREFIX: {{ quote .prefix }}
ALLOCSYNC_SERVICE_NAMESPACE_SUFFIX: {{ .namespaceSuffix }}
ALLOCSYNC_SYNC_BY_DEFAULT: {{ .byDefault }}
ALLOCSYNC_SYNC_TAG: {{ quote .tag }}
ALLOCSYNC_SYNC_DENY_NAMESPACES: {{ join "," .denyNamespaces | quote }}
ALLOCSYNC_SYNC_CLUSTER_IP: {{ quote .clusterIP }}
ALLOCSYNC_SYNC_NODE_ADDRESS: {{ quote .nodeAddress }}
ALLOCSYNC_SYNC_LOAD_BALANCER_ENDPOINTS: {{ toJson .loadBalancerEndpoints }}
ALLOCSYNC_SYNC_INGRESS: {{ toJson .ingress }}
ALLOCSYNC_SYNC_INGRESS_ADDRESSES: {{ toJson .ingressAddresses }}
{{- end }}
{{- end }}
{{- if ((.Values.checkTls).caSecret).name }}
ALLOCSYNC_CHECK_CACERT: /etc/allocsync/check-ca.crt
{{- end }}
{{- if ((.Values.checkTls).clientSecret).name }}
ALLOCSYNC_CHECK_CLIENT_CERT: /etc/allocsync/check-tls.crt
ALLOCSYNC_CHECK_CLIENT_KEY: /etc/allocsync/check-tls.key
{{- end }}
{{- with .Values.consul }}
{{- if .addressSecret.name }}
CONSUL_HTTP_ADDR: {secretKeyRef: {{ toJson .addressSecret }}}
{{- else }}
CONSUL_HTTP_ADDR: {{ quote .address }}
{{- end }}
CONSUL_HTTP_TOKEN_FILE: {{ if .tokenSecret.name }}/etc/allocsync/token{{ else }}{{ quote .tokenFile }}{{ end }}
ALLOCSYNC_LOGIN_METHOD: {{ quote .loginMethod }}
ALLOCSYNC_LOGIN_TOKEN_FILE: {{ quote .loginTokenFile }}
ALLOCSYNC_LOGIN_DATACENTER: {{ quote .loginDatacenter }}
CONSUL_NAMESPACE: {{ quote .namespace }}
CONSUL_PARTITION: {{ quote .partition }}
{{- with .tls }}
CONSUL_HTTP_SSL: {{ not (empty (include "allocsync.usesTls" .)) }}
CONSUL_HTTP_SSL_VERIFY: {{ if not .verify }}"false"{{ end }}
CONSUL_TLS_SERVER_NAME: {{ quote .serverName }}
CONSUL_CACERT: {{ if .caSecret.name }}/etc/allocsync/ca.crt{{ else }}{{ quote .caFile }}{{ end }}
CONSUL_CLIENT_CERT: {{ if .clientSecret.name }}/etc/allocsync/tls.crt{{ else }}{{ quote .certFile }}{{ end }}
CONSUL_CLIENT_KEY: {{ if .clientSecret.name }}/etc/allocsync/tls.key{{ else }}{{ quote .keyFile }}{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes consul.tls. Not empty if something there asks for TLS. */}}
{{- define "allocsync.usesTls" -}}
{{- if or .caSecret.name .caFile .clientSecret.name .certFile .serverName }}yes{{ end -}}
{{- end }}

{{/* The sources of one projected volume, whose files the kubelet replaces together. */}}
{{- define "allocsync.secretFiles" -}}
{{- with .Values.consul.tokenSecret }}{{ if .name }}
- secret: {name: {{ quote .name }}, items: [{key: {{ quote .key }}, path: token}]}
{{- end }}{{ end }}
{{- with .Values.consul.tls.caSecret }}{{ if .name }}
- secret: {name: {{ quote .name }}, items: [{key: {{ quote .key }}, path: ca.crt}]}
{{- end }}{{ end }}
{{- with .Values.consul.tls.clientSecret }}{{ if .name }}
- secret: {name: {{ quote .name }}, items: [{key: {{ quote .certKey }}, path: tls.crt}, {key: {{ quote .keyKey }}, path: tls.key}]}
{{- end }}{{ end }}
{{- with (.Values.checkTls).caSecret }}{{ if .name }}
- secret: {name: {{ quote .name }}, items: [{key: {{ quote .key }}, path: check-ca.crt}]}
{{- end }}{{ end }}
{{- with (.Values.checkTls).clientSecret }}{{ if .name }}
- secret: {name: {{ quote .name }}, items: [{key: {{ quote .certKey }}, path: check-tls.crt}, {key: {{ quote .keyKey }}, path: check-tls.key}]}
{{- end }}{{ end }}
{{- end }}
