{{- $dataflow := .Values.dataflow }}
{{- $settings := .Values.defaults }}
{{- if $dataflow.server }}
{{- $common := list (print "--server=" $dataflow.server) }}
{{- with $dataflow.prefix }}{{ $common = append $common (print "--prefix=" .) }}{{ end }}

{{- $register := concat (list "register") $common (list
  (print "--repository=" .Values.image.repository)
  (print "--tag=" (include "ferroflow.tag" .))
  (print "--wait-for-server=" $dataflow.timeout)
) }}
{{- with $dataflow.metadataUrl }}{{ $register = append $register (print "--metadata-url=" .) }}{{ end }}
{{- if $dataflow.force }}{{ $register = append $register "--force" }}{{ end }}
{{- $steps := list (dict "name" "register" "arguments" $register) }}

{{- range $name, $stream := $dataflow.streams }}
{{- if hasKey $.Values.streams $name }}
{{- fail (printf "%s is in both streams and dataflow.streams, so it would run twice; remove one" $name) }}
{{- end }}
{{- $deploy := concat (list "deploy") $common (list (print "--name=" $name) (print "--timeout=" $dataflow.timeout)) }}
{{- range $key, $value := $stream.properties }}
{{- $deploy = append $deploy (printf "--property=%s=%s" $key $value) }}
{{- end }}
{{- $steps = append $steps (dict "name" (print "deploy-" (lower $name)) "arguments" (append $deploy $stream.definition)) }}
{{- end }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-dataflow
  labels:
    {{- include "ferroflow.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- /* The commands wait by themselves, and a refusal would only be repeated. */}}
  backoffLimit: 0
  template:
    metadata:
      labels: {{ merge (include "ferroflow.labels" . | fromYaml) $settings.podLabels | toJson }}
      annotations: {{ toJson $settings.podAnnotations }}
    spec:
      restartPolicy: Never
      {{- include "ferroflow.pod" (list . $settings) | nindent 6 }}
      volumes: {{ toJson $settings.volumes }}
      {{- /* Init containers run in turn, and a pod needs one container that is not. */}}
      {{- range $field, $some := dict "initContainers" (initial $steps) "containers" (list (last $steps)) }}
      {{- with $some }}
      {{ $field }}:
        {{- range . }}
        - name: {{ .name }}
          {{- include "ferroflow.container" (list $ "ferroflow" $settings) | nindent 10 }}
          args:
            {{- include "ferroflow.arguments" .arguments | trim | nindent 12 }}
          {{- $env := $settings.env }}
          {{- range $kind, $secret := $dataflow.credentials }}
          {{- $env = append $env (dict "name" (print "DATAFLOW_" (upper $kind)) "valueFrom" (dict "secretKeyRef" $secret)) }}
          {{- end }}
          env: {{ toJson $env }}
          volumeMounts: {{ toJson $settings.volumeMounts }}
          terminationMessagePolicy: FallbackToLogsOnError
        {{- end }}
      {{- end }}
      {{- end }}
{{- else if $dataflow.streams }}
{{- fail "dataflow.streams is set, but dataflow.server is not; give the server's URL" }}
{{- end }}
