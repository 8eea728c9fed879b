{{- /* Rules that span several values. The schema has the rest. */}}
{{- with .Values }}
{{- if not .image.repository }}
{{- fail "image.repository: is required. No image is published: build and push one with operator/build-image" }}
{{- end }}
{{- if eq (empty .consul.address) (empty .consul.addressSecret.name) }}
{{- fail "consul.address: set either it or consul.addressSecret.name" }}
{{- end }}
{{- if and (hasPrefix "http://" .consul.address) (or .consul.tls.caSecret.name .consul.tls.clientSecret.name .consul.tls.serverName) }}
{{- fail "consul.address: starts with http://, though consul.tls is set" }}
{{- end }}
{{- if and (eq .mode "agent") (contains "," .consul.address) }}
{{- fail "consul.address: agent mode needs one agent, so it takes no list" }}
{{- end }}
{{- if and .agentPort (eq .mode "agent") }}
{{- fail "agentPort: is for nodes mode. In agent mode, the port is part of consul.address" }}
{{- end }}
{{- if and .namespaces (not .clusterId) }}
{{- fail "clusterId: is required when namespaces are listed" }}
{{- end }}
{{- if and .rbac.aggregateToEdit (not .checkTargets) }}
{{- fail "checkTargets: is required with rbac.aggregateToEdit, or every editor could have any address probed. List CIDRs, or none" }}
{{- end }}
{{- if and ((.checkTls).clientSecret).name (not .checkTargets) }}
{{- fail "checkTargets: is required with checkTls.clientSecret, or any workload could have the certificate presented to any address" }}
{{- end }}
{{- if and (has "none" .checkTargets) (gt (len .checkTargets) 1) }}
{{- fail "checkTargets: none cannot stand beside CIDRs" }}
{{- end }}
{{- with .serviceSync }}
{{- if and (or .prefix .namespaceSuffix .byDefault .denyNamespaces .loadBalancerEndpoints .ingress) (not (has "annotations" $.Values.features)) }}
{{- fail "serviceSync: needs annotations in features" }}
{{- end }}
{{- if and .ingress (not (has "ingress" $.Values.features)) }}
{{- fail "serviceSync.ingress: needs ingress in features" }}
{{- end }}
{{- if and .ingressAddresses (not .ingress) }}
{{- fail "serviceSync.ingressAddresses: needs serviceSync.ingress" }}
{{- end }}
{{- end }}
{{- if and (or .identity.required .identity.namespaces) (not .identity.authMethod) }}
{{- fail "identity.authMethod: is required with identity.required or identity.namespaces" }}
{{- end }}
{{- if and .identity.authMethod (not .identity.namespaces) }}
{{- fail "identity.namespaces: list the namespaces in which the operator may request ServiceAccount tokens" }}
{{- end }}
{{- range .identity.namespaces }}
{{- if and $.Values.namespaces (not (has . $.Values.namespaces)) }}
{{- fail (printf "identity.namespaces: %s is not in namespaces" .) }}
{{- end }}
{{- end }}
{{- end }}
