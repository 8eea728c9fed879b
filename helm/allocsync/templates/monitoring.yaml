{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "allocsync.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "allocsync.selector" . | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "allocsync.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  {{- /* The ServiceMonitor names the job after the Service. */}}
  {{- $release := printf "job=%q, namespace=%q" (include "allocsync.name" .) .Release.Namespace }}
  {{- $docs := printf "runbook_url: %s/" (.Values.prometheusRule.docsUrl | default "docs" | trimSuffix "/") }}
  {{- .Files.Get "files/alerts.yaml" | replace `job="allocsync"` $release | replace "runbook_url: docs/" $docs | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "allocsync.metadata" (dict "root" . "name" (print (include "allocsync.name" .) "-dashboard") "labels" .Values.dashboard.labels) }}
data:
  allocsync.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
