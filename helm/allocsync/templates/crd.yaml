{{- /* A template, since Helm never upgrades crds/. Deleting the CRD would delete every workload, so it is kept. */}}
{{- if .Values.crd.install }}
{{- $crd := .Files.Get "files/consulworkloads.allocsync.dev.yaml" | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false") }}
{{- with .Values.commonLabels }}
{{- $_ := set $crd.metadata "labels" . }}
{{- end }}
{{- toYaml $crd }}
{{- end }}
