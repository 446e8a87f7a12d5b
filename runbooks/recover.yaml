version: 1
name: recover
summary: Drop traffic, restart with a ramp, then let traffic back
description: >-
  The way out when servers fail as soon as they take load. Drops most requests, so
  that cold servers can warm up, and lets them back by steps while the service
  stays healthy.
arguments:
  - {name: service, type: service, help: the service to recover}
  - {name: percent, type: percent, default: "75", help: the share of requests to drop meanwhile}
  - {name: servers, type: names, default: all, help: "their names, or all"}
  - {name: ramp, type: ramp, default: "10,25,50,100", help: percentages of each server's usual share}
  - {name: hold, type: duration, default: 30s, help: how long each step must be healthy}
  - {name: batch, type: count, default: "1", help: how many to restart at a time}
  - {name: drain-timeout, type: duration, default: 30s, help: how long to wait for running requests}
  - {name: start-timeout, type: duration, default: 2m, help: how long to wait for a passing check}
steps:
  - call: drop-traffic
    with: {service: "{service}", percent: "{percent}"}
  - call: restart
    with:
      service: "{service}"
      servers: "{servers}"
      ramp: "{ramp}"
      hold: "{hold}"
      batch: "{batch}"
      drain-timeout: "{drain-timeout}"
      start-timeout: "{start-timeout}"
  - ease: "{hold}"
