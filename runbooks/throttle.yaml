version: 1
name: throttle
summary: Limit the rate of a path
description: >-
  Admits so many requests a second to a path, and answers 429 to the rest. Use it
  when a path is too expensive to serve in full and too important to block.
arguments:
  - {name: path, type: path, help: the start of a path}
  - {name: rate, type: count, help: requests a second to admit}
  - {name: service, type: service, help: the service to shield}
steps:
  - set: throttle
    service: "{service}"
    match: "{path}"
    amount: "{rate}"
    lift: [2, 4]
