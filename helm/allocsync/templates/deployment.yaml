{{- $secretFiles := include "allocsync.secretFiles" . | trim -}}
apiVersion: apps/v1
kind: Deployment
{{ include "allocsync.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- /* A surplus Pod would write beside the old one without an election, and may find no node with a free port. */}}
    {{- if include "allocsync.isOff" .Values.leaderElection }}
    type: Recreate
    {{- else if .Values.hostNetwork }}
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "allocsync.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "allocsync.labels" (dict "root" . "labels" .Values.podLabels) | nindent 8 }}
      {{- /* The operator asks only at its start whether it may read Nodes, so a change of that right must replace it. */}}
      {{- with merge (ternary (dict "allocsync.dev/read-nodes" "true") (dict) (not (empty .Values.readNodes))) (default (dict) .Values.podAnnotations) }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "allocsync.serviceAccount" . | quote }}
      {{- if include "allocsync.isOff" (.Values.serviceAccount).create }}
      # The account may be set not to mount its token.
      automountServiceAccountToken: true
      {{- end }}
      # Else a Service named allocsync-http would set ALLOCSYNC_HTTP_PORT to a URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownWaitSeconds 10 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "affinity" "topologySpreadConstraints" "hostNetwork" "dnsPolicy" "dnsConfig" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      tolerations:
        {{- with .Values.tolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- /* Kubernetes would add these with 300 s, for which time a replica on a dead node is not replaced. */}}
        {{- range $taint := list "node.kubernetes.io/not-ready" "node.kubernetes.io/unreachable" }}
        {{- $isGiven := false }}
        {{- range $.Values.tolerations }}
        {{- $isGiven = or $isGiven (and (has (default "" .key) (list "" $taint)) (has (default "" .effect) (list "" "NoExecute"))) }}
        {{- end }}
        {{- if not $isGiven }}
        - {key: {{ $taint }}, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
        {{- end }}
        {{- end }}
      {{- if and .Values.hostNetwork (not .Values.dnsPolicy) }}
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "allocsync.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: allocsync
          image: {{ include "allocsync.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command:
            {{- concat (list "java") .Values.jvmFlags (list "-jar" "/allocsync.jar") | toYaml | nindent 12 }}
          args: [run]
          env:
            {{- include "allocsync.env" . | trim | nindent 12 }}
          ports:
            - {name: http, containerPort: {{ .Values.httpPort }}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $secretFiles }}
            - {name: consul, mountPath: /etc/allocsync, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
        {{- with $secretFiles }}
        - name: consul
          projected:
            sources:
              {{- . | nindent 14 }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
