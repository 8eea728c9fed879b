{{- if (.Values.networkPolicy).enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "allocsync.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: {{ include "allocsync.appName" . | quote }}
    {{- /* The Pod of `helm test` must reach what the operator does, and no more. */}}
    matchExpressions:
      - {key: app.kubernetes.io/instance, operator: In, values: [{{ quote .Release.Name }}, {{ print .Release.Name "-check" | quote }}]}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{protocol: TCP, port: {{ int .Values.httpPort }}}]
      {{- with .Values.networkPolicy.ingressFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
