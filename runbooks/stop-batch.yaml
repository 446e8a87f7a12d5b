version: 1
name: stop-batch
summary: Refuse batch work
description: >-
  Answers 429 to requests of the batch class, and leaves the capacity to people
  who are waiting. Use it when a job competes with live traffic.
arguments:
  - {name: service, type: service, help: the service to relieve}
steps:
  - set: stop-batch
    service: "{service}"
