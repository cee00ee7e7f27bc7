image:
  # Images are <repository>/<binary>:<tag>.
  repository: ferroflow
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# For the streams that the chart runs itself.
kafka:
  # Such as kafka-0:9092,kafka-1:9092.
  brokers: ""
  # Client settings, such as security.protocol.
  configuration: {}
  # Client settings whose value is in an existing Secret, each as {name, key}.
  secretValues: {}
  # Client settings that name a file, which is in an existing Secret, each as {name, key}.
  secretFiles: {}

# The streams that the chart runs itself, by name. `ferroflow values "<stream>"` writes them.
streams: {}

# For every app and fused stream. Each can set any of these for itself.
defaults:
  # Properties, as text.
  options: {}
  replicas: 1
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    # Keep this well above an app's max-memory.
    limits: {memory: 512Mi}
  # The emptyDir at /tmp, where state past max-memory is cached.
  scratch: {sizeLimit: 4Gi}
  # For an HTTP source.
  service: {type: ClusterIP, annotations: {}}
  disruptionBudget: {enabled: false, maxUnavailable: 1}
  # Needs KEDA. Applies to what reads a topic, and so never to a source.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 4
    lagThreshold: 1000
    # The name of a TriggerAuthentication, if the brokers ask for credentials.
    authentication: ""
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  serviceAccountName: default
  podAnnotations: {}
  podLabels: {}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

# With a server, a job registers the apps there and deploys these streams, at each install and upgrade.
dataflow:
  # Such as http://dataflow-server:9393.
  server: ""
  # username and password, or token, each as {name, key} of an existing Secret.
  credentials: {}
  # Put before each app's name, so that stock apps of the same name can stay.
  prefix: ""
  # Whether to replace other apps of the same name.
  force: false
  # The folder that serves the metadata jars. Without it, the server reads the images' labels.
  metadataUrl: ""
  # How long to wait for the server, and for each stream.
  timeout: 4m
  # By name, each as {definition, properties}.
  streams: {}

monitoring:
  # These two need the Prometheus Operator, and the labels that your Prometheus selects.
  podMonitor: {enabled: false, labels: {}}
  alerts: {enabled: false, labels: {}}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}
