version: 1
name: divert
summary: Shift a share of traffic to another pool or site
description: >-
  Gives the named servers that share of a service's requests. It is refused if
  they lack the headroom, since that is how an overload spreads to a second site.
arguments:
  - {name: to, type: names, help: "the servers of the other pool; dr-* names several"}
  - {name: percent, type: percent, help: the share that they get}
  - {name: service, type: service, help: the service to relieve}
steps:
  - set: divert
    service: "{service}"
    match: "{to}"
    amount: "{percent}"
