{{/* What the operator may do wherever it watches workloads. */}}
{{- define "allocsync.rules.watched" -}}
- {apiGroups: [allocsync.dev], resources: [consulworkloads], verbs: [get, list, watch, patch, update]}
- {apiGroups: [allocsync.dev], resources: [consulworkloads/status], verbs: [patch]}
- {apiGroups: [allocsync.dev], resources: [consulworkloads/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
{{- if has "exec" .Values.features }}
- {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
{{- end }}
{{- if has "restart" .Values.features }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
{{- if has "upstreams" .Values.features }}
- {apiGroups: [""], resources: [services], verbs: [create, update, delete]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [create, update, delete]}
{{- /* Without it, OpenShift refuses a whole slice for one address of the cluster's own networks. */}}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices/restricted], verbs: [create]}
{{- end }}
{{- if has "annotations" .Values.features }}
- {apiGroups: [allocsync.dev], resources: [consulworkloads], verbs: [create, delete]}
- {apiGroups: [""], resources: [services/finalizers], verbs: [update]}
{{- end }}
{{- if has "ingress" .Values.features }}
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
{{- end }}
{{- if has "gateway" .Values.features }}
- {apiGroups: [gateway.networking.k8s.io], resources: [gateways, listenersets, httproutes, grpcroutes], verbs: [list, watch]}
{{- end }}
{{- if has "secrets" .Values.features }}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
{{- end }}
{{- end }}

{{- define "allocsync.rules.cluster" -}}
{{ include "allocsync.rules.watched" . }}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
{{- if not .Values.clusterId }}
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
{{- end }}
{{- end }}

{{/* For an install that watches listed namespaces, and has node ports or uses the variables of nodes. */}}
{{- define "allocsync.rules.nodes" -}}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
{{- end }}

{{/* For a namespace that is not watched, but has the Gateways of routes that are, and their load balancers. */}}
{{- define "allocsync.rules.gateways" -}}
- {apiGroups: [gateway.networking.k8s.io], resources: [gateways, listenersets], verbs: [list, watch]}
- {apiGroups: [""], resources: [services], verbs: [list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
{{- end }}

{{- define "allocsync.rules.home" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, patch]}
{{- $hasTokens := or .Values.identity.authMethod (.Values.consul).loginMethod }}
{{- /* An upgrade that drops the method leaves the right, so that the operator can log the saved tokens out. */}}
{{- if and .Release.IsUpgrade (not $hasTokens) }}
{{- range (lookup "v1" "Secret" (.Values.homeNamespace | default .Release.Namespace) "").items }}
{{- $hasTokens = or $hasTokens (eq .type "allocsync.dev/consul-token") }}
{{- end }}
{{- end }}
{{- if $hasTokens }}
- {apiGroups: [""], resources: [secrets], verbs: [list, create, delete]}
{{- end }}
{{- end }}

{{- define "allocsync.rules.identity" -}}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
- {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
{{- end }}
