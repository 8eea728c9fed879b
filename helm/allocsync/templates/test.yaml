{{- /* `helm test` runs `allocsync check` in a Pod like the operator's, so it has the same settings, files and rights. */}}
{{- $template := (include (print .Template.BasePath "/deployment.yaml") . | fromYaml).spec.template }}
{{- $pod := omit $template.spec "affinity" "topologySpreadConstraints" }}
{{- with ($template.spec.affinity).nodeAffinity }}
{{- $_ := set $pod "affinity" (dict "nodeAffinity" .) }}
{{- end }}
{{- $container := omit (first $pod.containers) "ports" "startupProbe" "livenessProbe" "readinessProbe" }}
{{- $_ := set $pod "containers" (list (set $container "args" (list "check"))) }}
{{- $annotations := deepCopy ($template.metadata.annotations | default dict) }}
{{- if hasKey $annotations "vault.hashicorp.com/agent-inject" }}
{{- /* Vault's sidecar would keep the Pod from finishing. */}}
{{- $_ := set $annotations "vault.hashicorp.com/agent-pre-populate-only" "true" }}
{{- end }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ print (include "allocsync.name" . | trunc 57 | trimSuffix "-") "-check" | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- /* Another instance, so that nothing that selects the operator's Pods counts it. */}}
    {{- set $template.metadata.labels "app.kubernetes.io/instance" (print .Release.Name "-check") | toYaml | nindent 4 }}
  annotations:
    {{- set $annotations "helm.sh/hook" "test" | toYaml | nindent 4 }}
spec:
  {{- set $pod "restartPolicy" "Never" | toYaml | nindent 2 }}
