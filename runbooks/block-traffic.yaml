version: 1
name: block-traffic
summary: Block a client, user agent or path
description: >-
  Answers 403 to the requests that match. Use it when one client, one bot or one
  expensive path is the cause.
arguments:
  - {name: ip, type: address, help: an address or a CIDR range}
  - {name: user-agent, type: text, help: text in the User-Agent header; case matters}
  - {name: path, type: path, help: the start of a path}
  - {name: service, type: service, help: the service to shield}
one_of: [ip, user-agent, path]
steps:
  - {set: block-ip, when: ip, match: "{ip}", service: "{service}"}
  - {set: block-user-agent, when: user-agent, match: "{user-agent}", service: "{service}"}
  - {set: block-path, when: path, match: "{path}", service: "{service}"}
