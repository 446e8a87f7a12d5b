# The standalone haproxy_exporter, which labels a backend "backend" and does not count its refusals.
version: 1
rows:
  - kind: traffic
    name: haproxy
    service_label: backend
    match: haproxy_server_up
    # A backend in TCP mode has HTTP counters too, which stay at 0.
    requests: >
      (sum(rate(haproxy_backend_http_responses_total[1m])) and sum(haproxy_backend_http_responses_total) > 0)
      or sum(rate(haproxy_backend_sessions_total[1m]))
    errors: >
      (sum(rate(haproxy_backend_http_responses_total{code="5xx"}[1m])) and sum(haproxy_backend_http_responses_total) > 0)
      or sum(rate(haproxy_backend_connection_errors_total[1m]))
    latency_sum: >
      (haproxy_backend_http_queue_time_average_seconds + haproxy_backend_http_response_time_average_seconds)
      * rate(haproxy_backend_sessions_total[1m])
    latency_count: rate(haproxy_backend_sessions_total[1m])
    healthy_servers: sum(haproxy_server_up)
    servers: count(haproxy_server_up)

  - kind: pool
    name: servers
    service_label: backend
    in_use: haproxy_server_current_sessions
    limit: sum((haproxy_server_limit_sessions > 0 or haproxy_server_current_sessions + Inf) and haproxy_server_up == 1)
    waiters: &queued sum(haproxy_backend_current_queue) + sum(haproxy_server_current_queue)

  - kind: queue
    name: backend
    service_label: backend
    match: haproxy_backend_current_queue and on () haproxy_server_current_queue
    depth: *queued
    growth: sum(deriv(haproxy_backend_current_queue[1m])) + sum(deriv(haproxy_server_current_queue[1m]))

  - kind: shed
    name: "frontend {frontend}"
    tier: haproxy
    refused: rate(haproxy_frontend_requests_denied_total[1m])
