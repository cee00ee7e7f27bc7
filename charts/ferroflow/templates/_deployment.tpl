{{- define "ferroflow.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name | quote }}
  labels: {{ toJson .labels }}
spec:
  {{- if not .scales }}
  replicas: {{ .replicas }}
  {{- end }}
  {{- if .polls }}
  strategy: {type: Recreate}
  {{- else }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  {{- end }}
  selector:
    matchLabels: {{ toJson .selector }}
  template:
    {{- include "ferroflow.podTemplate" . | nindent 4 }}
{{- end }}

{{- define "ferroflow.cronJob" -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .name | quote }}
  labels: {{ toJson .labels }}
spec:
  schedule: {{ quote .schedule }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  suspend: {{ eq (int .replicas) 0 }}
  jobTemplate:
    spec:
      template:
        {{- include "ferroflow.podTemplate" . | nindent 8 }}
{{- end }}
