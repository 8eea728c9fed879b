{{- include "allocsync.role" (dict "root" . "rules" "home" "namespace" (.Values.homeNamespace | default .Release.Namespace)) }}
{{- if .Values.namespaces }}
{{- range .Values.namespaces }}
{{- include "allocsync.role" (dict "root" $ "rules" "watched" "namespace" .) }}
{{- end }}
{{- range .Values.gatewayNamespaces }}
{{- include "allocsync.role" (dict "root" $ "rules" "gateways" "namespace" .) }}
{{- end }}
{{- if .Values.readNodes }}
{{- include "allocsync.role" (dict "root" . "rules" "nodes" "namespace" "") }}
{{- end }}
{{- else }}
{{- include "allocsync.role" (dict "root" . "rules" "cluster" "namespace" "") }}
{{- end }}
{{- range .Values.identity.namespaces }}
{{- include "allocsync.role" (dict "root" $ "rules" "identity" "namespace" .) }}
{{- end }}
