{{- if not (include "allocsync.isOff" (.Values.serviceAccount).create) }}
apiVersion: v1
kind: ServiceAccount
{{ include "allocsync.metadata" (dict "root" . "name" (include "allocsync.serviceAccount" .)) }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
