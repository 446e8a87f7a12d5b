version: 1
name: scale
summary: Add resources
description: >-
  Sets the number of replicas. It is the surest remedy while the service is merely
  short of capacity, and may not be enough once it is in a death spiral. Added
  capacity is never taken away by itself: it goes overdue until someone undoes it.
arguments:
  - {name: replicas, type: count, help: how many to run}
  - {name: service, type: service, help: the service to scale}
steps:
  - set: scale
    service: "{service}"
    amount: "{replicas}"
