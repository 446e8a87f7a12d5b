version: 1
name: hold-health-checks
summary: Stop health checks from taking servers out
description: >-
  Use it when busy servers fail their checks, and each one that is taken out
  overloads the rest. While it holds, a server that really dies keeps its traffic.
arguments:
  - {name: service, type: service, help: the service whose checks to hold}
steps:
  - set: hold-health-checks
    service: "{service}"
