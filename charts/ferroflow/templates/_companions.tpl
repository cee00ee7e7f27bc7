{{- define "ferroflow.service" -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ .name | quote }}
  labels: {{ toJson .labels }}
  annotations: {{ toJson .service.annotations }}
spec:
  type: {{ .service.type }}
  selector: {{ toJson .selector }}
  ports:
    - {name: http, port: {{ .port }}, targetPort: http}
{{- end }}

{{- define "ferroflow.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .name | quote }}
  labels: {{ toJson .labels }}
spec:
  maxUnavailable: {{ toJson .disruptionBudget.maxUnavailable }}
  {{- /* While the brokers are away no pod is ready, which must not hold up a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson .selector }}
{{- end }}

{{- define "ferroflow.scaledObject" -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ .name | quote }}
  labels: {{ toJson .labels }}
spec:
  scaleTargetRef: {name: {{ .name | quote }}}
  minReplicaCount: {{ .autoscaling.minReplicas }}
  maxReplicaCount: {{ .autoscaling.maxReplicas }}
  triggers:
    {{- range concat (splitList "," .input) (.shuffles | default list) }}
    - type: kafka
      metadata:
        bootstrapServers: {{ include "ferroflow.brokers" $.root | quote }}
        consumerGroup: {{ quote $.group }}
        topic: {{ trim . | quote }}
        lagThreshold: {{ int $.autoscaling.lagThreshold | quote }}
        offsetResetPolicy: {{ get $.options "spring.cloud.stream.kafka.bindings.input.consumer.start-offset" | default "earliest" | lower | quote }}
      {{- with $.autoscaling.authentication }}
      authenticationRef: {name: {{ quote . }}}
      {{- end }}
    {{- end }}
{{- end }}
