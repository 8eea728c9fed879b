{{/* After `helm upgrade --reuse-values`, a value that the older chart lacked is nil. Every template allows for that. */}}

{{- define "allocsync.appName" -}}
{{- .Values.nameOverride | default "allocsync" -}}
{{- end }}

{{- define "allocsync.name" -}}
{{- $app := include "allocsync.appName" . }}
{{- $usual := ternary .Release.Name (printf "%s-%s" .Release.Name $app) (contains $app .Release.Name) }}
{{- .Values.fullnameOverride | default ($usual | trunc 53 | trimSuffix "-") -}}
{{- end }}

{{- define "allocsync.serviceAccount" -}}
{{- (.Values.serviceAccount).name | default (include "allocsync.name" .) -}}
{{- end }}

{{/* Not empty if the value is false. For a value whose default is true, where nil must not count as false. */}}
{{- define "allocsync.isOff" -}}
{{- if eq (toString .) "false" }}off{{ end -}}
{{- end }}

{{/* For objects outside the release's namespace, where two releases of one name could meet. */}}
{{- define "allocsync.globalName" -}}
allocsync:{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end }}

{{- define "allocsync.selector" -}}
app.kubernetes.io/name: {{ include "allocsync.appName" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root, and optionally labels. The chart's own win over those, and those over commonLabels. */}}
{{- define "allocsync.labels" -}}
{{- $own := set (include "allocsync.selector" .root | fromYaml) "app.kubernetes.io/version" .root.Chart.AppVersion }}
{{- mergeOverwrite dict (.root.Values.commonLabels | default dict) (.labels | default dict) $own | toYaml }}
{{- end }}

{{/* Takes the root, and optionally name, namespace (empty for none) and labels. */}}
{{- define "allocsync.metadata" -}}
metadata:
  name: {{ .name | default (include "allocsync.name" .root) | quote }}
  {{- with ternary .namespace .root.Release.Namespace (hasKey . "namespace") }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "allocsync.labels" . | nindent 4 }}
{{- end }}

{{- define "allocsync.image" -}}
{{- with .Values.image }}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* A role and its binding. Takes the root, the name of its rules in _rules.tpl, and the namespace (empty for the cluster). */}}
{{- define "allocsync.role" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := printf "%s:%s" (include "allocsync.globalName" .root) .rules }}
{{- $metadata := include "allocsync.metadata" (dict "root" .root "name" $name "namespace" .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules:
  {{- include (print "allocsync.rules." .rules) .root | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "allocsync.serviceAccount" .root | quote }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}
