{{- if (.Values.networkPolicy).enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "allocsync.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels:
      {{- include "allocsync.selector" . | nindent 6 }}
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
