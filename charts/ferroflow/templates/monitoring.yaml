{{- $monitoring := .Values.monitoring }}
{{- $labels := include "ferroflow.labels" . | fromYaml }}
{{- if $monitoring.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{ merge (dict) $monitoring.podMonitor.labels $labels | toJson }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
    matchExpressions:
      - {key: ferroflow/stream, operator: Exists}
  podMetricsEndpoints:
    - {port: http, path: /actuator/prometheus}
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{ merge (dict) $monitoring.alerts.labels $labels | toJson }}
spec:
  {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  labels: {{ merge (dict) $monitoring.dashboard.labels $labels | toJson }}
data:
  ferroflow.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
