{{- /* A workload is one app of a stream, or a fused stream: its values over `defaults`, and what follows from them. */}}
{{- $owners := dict }}
{{- range $stream, $values := .Values.streams }}
{{- range $label, $own := $values.apps | default (dict $stream $values.fused) }}
{{- $path := $values.apps | empty | ternary (printf "streams.%s.fused" $stream) (printf "streams.%s.apps.%s" $stream $label) }}
{{- $name := $values.apps | empty | ternary $stream (printf "%s-%s" $stream $label) | lower | replace "_" "-" }}
{{- if gt (len $name) 63 }}
{{- fail (printf "%s: the name %s is longer than Kubernetes' 63 characters; shorten the stream's name or the label" $path $name) }}
{{- end }}
{{- with get $owners $name }}
{{- fail (printf "%s and %s would both be named %s; rename one" . $path $name) }}
{{- end }}
{{- $_ := set $owners $name $path }}

{{- $w := mergeOverwrite (dict "binary" "ferroflow" "port" 8080 "group" $stream) (deepCopy $.Values.defaults) (deepCopy $own) }}
{{- $source := $w.source | default $w.binary }}
{{- $listens := eq $source "http-source" }}
{{- $polls := and (hasSuffix "-source" $source) (not $listens) }}
{{- if $polls }}
{{- if gt (int $own.replicas) 1 }}
{{- fail (printf "%s.replicas is %v, but only one replica of %s polls, and the others would stand by; set 1" $path $own.replicas $source) }}
{{- end }}
{{- $_ := set $w "replicas" (min $w.replicas 1) }}
{{- end }}
{{- $scales := and $w.autoscaling.enabled (hasKey $w "input") (not $w.schedule) }}
{{- $selector := dict "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" $name }}
{{- $labels := merge (dict "ferroflow/stream" $stream) $selector (include "ferroflow.labels" $ | fromYaml) }}
{{- $w = mergeOverwrite $w (dict "stream" $stream "label" $label "name" $name "polls" $polls "listens" $listens "scales" $scales "selector" $selector "labels" $labels) }}
{{- $w = set $w "root" $ }}
---
{{- if $w.schedule }}
{{- if $listens }}
{{- fail (printf "%s.schedule is set, but an HTTP source never catches up; leave it out" $path) }}
{{- end }}
{{- if gt (len $name) 52 }}
{{- fail (printf "%s: the name %s is longer than the 52 characters of a CronJob; shorten it" $path $name) }}
{{- end }}
{{ include "ferroflow.cronJob" $w }}
{{- else }}
{{ include "ferroflow.deployment" $w }}
{{- end }}
{{- if $listens }}
---
{{ include "ferroflow.service" $w }}
{{- end }}
{{- if and $w.disruptionBudget.enabled (not $polls) (not $w.schedule) }}
---
{{ include "ferroflow.disruptionBudget" $w }}
{{- end }}
{{- if $scales }}
{{- if gt (len $name) 54 }}
{{- fail (printf "%s: the name %s is longer than the 54 characters that KEDA takes; shorten it" $path $name) }}
{{- end }}
---
{{ include "ferroflow.scaledObject" $w }}
{{- end }}
{{- end }}
{{- end }}
