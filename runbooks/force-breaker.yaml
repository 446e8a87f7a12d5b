version: 1
name: force-breaker
summary: Hold a circuit breaker open or closed
description: >-
  Open it to give a dependency a rest: calls fail at once, or take their fallback.
  Close it when the breaker itself is wrong and refuses calls that would succeed.
arguments:
  - {name: name, type: text, help: the breaker}
  - {name: state, type: choice, choices: [open, closed], default: open, help: open or closed}
  - {name: service, type: service, help: the service that has it}
steps:
  - {set: force-breaker-open, when: state=open, match: "{name}", service: "{service}"}
  - {set: force-breaker-closed, when: state=closed, match: "{name}", service: "{service}"}
