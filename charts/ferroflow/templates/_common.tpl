{{- define "ferroflow.labels" -}}
app.kubernetes.io/part-of: ferroflow
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ include "ferroflow.tag" . | splitList "@" | first | trunc 63 | trimAll "-_." | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "ferroflow.tag" -}}
{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* A list of arguments, each safe from Kubernetes, which expands $(X) and $$, and from Helm,
which deletes "<no value>". */}}
{{- define "ferroflow.arguments" -}}
{{- range . }}
- {{ . | replace "$" "$$" | quote | replace "<" "\\x3c" }}
{{- end }}
{{- end }}

{{/* What all pods have in common. Takes the root, and settings in the form of `defaults`. */}}
{{- define "ferroflow.pod" -}}
{{- $root := first . }}{{ $settings := last . -}}
automountServiceAccountToken: false
{{- /* Variables such as KAFKA_PORT or SERVER_PORT would be read as properties. */}}
enableServiceLinks: false
imagePullSecrets: {{ toJson $root.Values.image.pullSecrets }}
securityContext: {{ toJson $settings.podSecurityContext }}
{{ pick $settings "serviceAccountName" "nodeSelector" "tolerations" "affinity" | toYaml }}
{{- end }}

{{/* What all containers have in common. Takes the root, the binary and the settings. */}}
{{- define "ferroflow.container" -}}
{{- $root := first . }}{{ $binary := index . 1 }}{{ $settings := last . -}}
image: {{ $settings.image | default (printf "%s/%s:%s" $root.Values.image.repository $binary (include "ferroflow.tag" $root)) | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
{{ pick $settings "resources" "securityContext" "envFrom" | toYaml }}
{{- end }}
