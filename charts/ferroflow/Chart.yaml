apiVersion: v2
name: ferroflow
description: Runs Ferroflow streams on Kafka, by themselves or through a Data Flow server
version: 0.1.0
appVersion: 0.1.0
# The first version in which a container with no shell can pause before it stops.
kubeVersion: ">=1.30.0-0"
