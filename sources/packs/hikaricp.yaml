# HikariCP's connection pools. Spring repeats them as jdbc_connections_*, which are left alone.
version: 1
rows:
  # The Micrometer tracker.
  - kind: pool
    name: "{pool}"
    in_use: hikaricp_connections_active
    limit: hikaricp_connections_max
    waiters: hikaricp_connections_pending
    timeouts: rate(hikaricp_connections_timeout_total[1m])
    wait_sum: rate(hikaricp_connections_acquire_seconds_sum[1m])
    wait_count: rate(hikaricp_connections_acquire_seconds_count[1m])

  # The Prometheus tracker.
  - kind: pool
    name: "{pool}"
    unit: 1ns
    in_use: hikaricp_active_connections
    limit: hikaricp_max_connections
    waiters: hikaricp_pending_threads
    timeouts: rate(hikaricp_connection_timeout_total[1m])
    wait_sum: rate(hikaricp_connection_acquired_nanos_sum[1m])
    wait_count: rate(hikaricp_connection_acquired_nanos_count[1m])
