version: 1
name: degrade
summary: Serve cheaper answers
description: >-
  Marks each request with X-Degraded: 1, so that the service can skip optional
  work such as recommendations. Nobody is refused. It helps only a service that
  reads the header.
arguments:
  - {name: service, type: service, help: the service to degrade}
steps:
  - set: degrade
    service: "{service}"
