version: 1
name: drop-traffic
summary: Drop a share of all requests
description: >-
  Answers 503 to a random share of a service's requests, so that the rest can
  succeed. It hurts real users: use it when nothing narrower will do.
arguments:
  - {name: percent, type: percent, help: the share of requests to refuse}
  - {name: service, type: service, help: the service to relieve}
steps:
  - set: drop
    service: "{service}"
    amount: "{percent}"
    lift: [0.67, 0.33]
