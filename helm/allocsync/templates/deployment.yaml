{{- $secretFiles := include "allocsync.secretFiles" . | trim -}}
apiVersion: apps/v1
kind: Deployment
{{ include "allocsync.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "allocsync.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "allocsync.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "allocsync.name" . | quote }}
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
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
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
            {{- range $name, $value := include "allocsync.settings" . | fromYaml }}
            {{- if $value }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
            {{- with .Values.consul.addressSecret }}{{ if .name }}
            - name: CONSUL_HTTP_ADDR
              valueFrom: {secretKeyRef: {name: {{ quote .name }}, key: {{ quote .key }}}}
            {{- end }}{{ end }}
            - name: ALLOCSYNC_HOME_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: ALLOCSYNC_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- if .Values.registerSelf }}
            - name: ALLOCSYNC_SELF_ADDRESS
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- end }}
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
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
        {{- with $secretFiles }}
        - name: consul
          projected:
            sources:
              {{- . | nindent 14 }}
        {{- end }}
