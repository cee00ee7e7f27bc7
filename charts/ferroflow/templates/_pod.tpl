{{- define "ferroflow.podTemplate" -}}
{{- $kafka := .root.Values.kafka -}}
metadata:
  labels: {{ merge (dict) .labels .podLabels | toJson }}
  annotations: {{ toJson .podAnnotations }}
spec:
  {{- include "ferroflow.pod" (list .root .) | nindent 2 }}
  {{- if .schedule }}
  restartPolicy: Never
  {{- end }}
  containers:
    - name: app
      {{- include "ferroflow.container" (list .root .binary .) | nindent 6 }}
      args:
        {{- include "ferroflow.commandLine" . | trim | nindent 8 }}
      env:
        - name: SPRING_CLOUD_APPLICATION_GUID
          valueFrom: {fieldRef: {fieldPath: metadata.uid}}
        {{- range .env }}
        - {{ toJson . }}
        {{- end }}
      ports:
        - {name: http, containerPort: {{ .port }}}
      livenessProbe:
        httpGet: {path: /actuator/health/liveness, port: http}
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /actuator/health/readiness, port: http}
        periodSeconds: 2
        timeoutSeconds: 2
      {{- if .listens }}
      {{- /* Requests still arrive until every node has dropped the pod from the Service. */}}
      lifecycle:
        preStop: {sleep: {seconds: 5}}
      {{- end }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
        {{- if or $kafka.secretValues $kafka.secretFiles }}
        - {name: kafka, mountPath: /kafka, readOnly: true}
        {{- end }}
        {{- range .volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - name: scratch
      emptyDir: {{ toJson .scratch }}
    {{- if or $kafka.secretValues $kafka.secretFiles }}
    - name: kafka
      projected:
        sources:
          {{- range $setting, $secret := $kafka.secretValues }}
          - secret:
              name: {{ quote $secret.name }}
              items:
                - key: {{ quote $secret.key }}
                  path: values/spring.cloud.stream.kafka.binder.configuration.{{ $setting }}
          {{- end }}
          {{- range $setting, $secret := $kafka.secretFiles }}
          - secret:
              name: {{ quote $secret.name }}
              items:
                - key: {{ quote $secret.key }}
                  path: files/{{ $setting }}/{{ $secret.key }}
          {{- end }}
    {{- end }}
    {{- range .volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
