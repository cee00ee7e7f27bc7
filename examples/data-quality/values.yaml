# A gate whose schema and script come from the ConfigMap `reading-rules`.
kafka:
  brokers: "kafka:9092"
streams:
  readings:
    apps:
      gate:
        binary: data-quality-processor
        # Built from the Dockerfile beside this file. A schema alone needs no image of your own.
        image: team/reading-gate:1
        input: raw-readings
        output: checked-readings
        options:
          schema: /rules/reading.schema.json
          python: /rules/check_reading.py
          value-threshold: "12"
          rules.trusted: "payload.quality >= 2"
          warn: trusted
          on-invalid: dead-letter
        volumes:
          - {name: rules, configMap: {name: reading-rules}}
        volumeMounts:
          - {name: rules, mountPath: /rules, readOnly: true}
