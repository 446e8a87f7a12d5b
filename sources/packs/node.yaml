# Node's event loop, from prom-client. It is sampled every 10 ms, which an idle loop reports as its lag.
version: 1
rows:
  - kind: pool
    name: event loop
    each:
      - {lag: nodejs_eventloop_lag_mean_seconds}
      - {lag: opossum_nodejs_eventloop_lag_mean_seconds}
    wait_sum: round(clamp_min($(lag) - 0.01, 0), 0.001)
    wait_count: group($(lag))
