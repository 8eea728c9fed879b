{{- /* Rules that span several values. The schema has the rest. */}}
{{- with .Values }}
{{- if not .image.repository }}
{{- fail "image.repository: is required. Build and push an image with operator/build-image" }}
{{- end }}
{{- if eq (empty .consul.address) (empty .consul.addressSecret.name) }}
{{- fail "consul.address: set either it or consul.addressSecret.name" }}
{{- end }}
{{- if and (hasPrefix "http://" .consul.address) (include "allocsync.usesTls" .consul.tls) }}
{{- fail "consul.address: starts with http://, though consul.tls is set" }}
{{- end }}
{{- if and .consul.tokenFile .consul.tokenSecret.name }}
{{- fail "consul.tokenFile: set either it or consul.tokenSecret.name" }}
{{- end }}
{{- if and .consul.loginMethod (or .consul.tokenFile .consul.tokenSecret.name) }}
{{- fail "consul.loginMethod: gives the operator its token, so set neither consul.tokenSecret.name nor consul.tokenFile" }}
{{- end }}
{{- if and .consul.loginTokenFile (not .consul.loginMethod) }}
{{- fail "consul.loginTokenFile: needs consul.loginMethod" }}
{{- end }}
{{- if and .consul.loginDatacenter (not (or .consul.loginMethod .identity.authMethod)) }}
{{- fail "consul.loginDatacenter: needs consul.loginMethod or identity.authMethod" }}
{{- end }}
{{- if and .identity.audience (not .identity.authMethod) }}
{{- fail "identity.audience: needs identity.authMethod" }}
{{- end }}
{{- if and .consul.tls.caFile .consul.tls.caSecret.name }}
{{- fail "consul.tls.caFile: set either it or consul.tls.caSecret.name" }}
{{- end }}
{{- if and .consul.tls.certFile .consul.tls.clientSecret.name }}
{{- fail "consul.tls.certFile: set either it or consul.tls.clientSecret.name" }}
{{- end }}
{{- if ne (empty .consul.tls.certFile) (empty .consul.tls.keyFile) }}
{{- fail "consul.tls.certFile: set both it and consul.tls.keyFile, or neither" }}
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
{{- if and .gatewayNamespaces (not (has "gateway" .features)) }}
{{- fail "gatewayNamespaces: needs gateway in features" }}
{{- end }}
{{- if and .selfAddress (not .registerSelf) }}
{{- fail "selfAddress: needs registerSelf" }}
{{- end }}
{{- if and (include "allocsync.isOff" .leaderElection) (gt (int .replicas) 1) }}
{{- fail "leaderElection: false needs replicas: 1, or every replica would write" }}
{{- end }}
{{- if and (include "allocsync.isOff" (.serviceAccount).create) (not .serviceAccount.name) }}
{{- fail "serviceAccount.name: is required when serviceAccount.create is false" }}
{{- end }}
{{- if and .hostNetwork (.networkPolicy).enabled }}
{{- fail "networkPolicy: does not apply to Pods with hostNetwork" }}
{{- end }}
{{- if and (eq (toString .dnsPolicy) "None") (not (.dnsConfig).nameservers) }}
{{- fail "dnsConfig.nameservers: is required with dnsPolicy: None" }}
{{- end }}
{{- range .extraVolumes }}
{{- if has .name (list "tmp" "consul") }}
{{- fail (printf "extraVolumes: the chart uses the name %s for a volume of its own" .name) }}
{{- end }}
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
{{- if and (or .identity.required .identity.namespaces .identity.serviceAccountName) (not .identity.authMethod) }}
{{- fail "identity.authMethod: is required with identity.required, identity.serviceAccountName or identity.namespaces" }}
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
