{{- define "ferroflow.brokers" -}}
{{ required "kafka.brokers is not set; give the brokers, such as --set kafka.brokers=kafka:9092" .Values.kafka.brokers }}
{{- end }}

{{/* A workload's arguments. A key occurs once, since Spring's rule joins repeats with commas. */}}
{{- define "ferroflow.commandLine" -}}
{{- $kafka := .root.Values.kafka }}
{{- $type := .definition | empty | ternary (splitList "-" .binary | last) "app" }}
{{- $properties := dict
  "spring.cloud.stream.kafka.binder.brokers" (include "ferroflow.brokers" .root)
  "management.metrics.tags.stream.name" .stream
  "management.metrics.tags.application.name" .label
  "management.metrics.tags.application.type" $type
  "management.metrics.tags.application.guid" "${spring.cloud.application.guid}"
}}
{{- range $setting, $value := $kafka.configuration }}
{{- $_ := set $properties (print "spring.cloud.stream.kafka.binder.configuration." $setting) $value }}
{{- end }}
{{- range $setting, $secret := $kafka.secretFiles }}
{{- $_ := set $properties (print "spring.cloud.stream.kafka.binder.configuration." $setting) (printf "/kafka/files/%s/%s" $setting $secret.key) }}
{{- end }}
{{- range $key, $value := .options }}
{{- $_ := set $properties $key $value }}
{{- end }}
{{- if $kafka.secretValues }}
{{- $_ := set $properties "spring.config.import" (list (get $properties "spring.config.import") "configtree:/kafka/values/" | compact | join ",") }}
{{- end }}

{{- /* As under Data Flow, no option can change these. */}}
{{- $_ := set $properties "server.port" (toString .port) }}
{{- $_ := set $properties "spring.cloud.dataflow.stream.name" .stream }}
{{- if .schedule }}
{{- $_ := set $properties "ferroflow.trigger" "once" }}
{{- end }}
{{- $arguments := list }}
{{- if .definition }}
{{- $arguments = list "run" .definition }}
{{- else }}
{{- $_ := set $properties "spring.cloud.dataflow.stream.app.label" .label }}
{{- if .input }}
{{- $_ := set $properties "spring.cloud.stream.bindings.input.destination" .input }}
{{- $_ := set $properties "spring.cloud.stream.bindings.input.group" .group }}
{{- end }}
{{- if .output }}
{{- $_ := set $properties "spring.cloud.stream.bindings.output.destination" .output }}
{{- end }}
{{- end }}

{{- range $key, $value := $properties }}
{{- $arguments = append $arguments (printf "--%s=%s" $key $value) }}
{{- end }}
{{- include "ferroflow.arguments" $arguments }}
{{- end }}
