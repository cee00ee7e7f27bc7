# The gate in a team's own Python image. It needs no Docker socket and no privilege.
ARG GATE=ferroflow/data-quality-processor:0.1.0
ARG BASE=python:3.15-slim

FROM ${GATE} AS gate

FROM ${BASE}
COPY --from=gate /usr/local/bin/ /usr/local/bin/
# A ConfigMap mounted at /rules takes the place of these.
COPY *.py *.schema.json /rules/
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
USER 65532:65532
ENTRYPOINT ["data-quality-processor"]
