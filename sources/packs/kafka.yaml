# Consumer lag, from kafka_exporter or kafka-lag-exporter. Each replica of an exporter reports
# the whole cluster. A partition on which nothing was committed has -1 or NaN, which is no lag.
version: 1
rows:
  - kind: queue
    name: "{$(group)}/{topic}"
    shared: true
    each:
      - {lag: kafka_consumergroup_lag, group: consumergroup}
      - {lag: kafka_consumergroup_group_lag, group: group}
    match: $(lag) >= 0
    depth: sum($(lag) >= 0)
    growth: sum(deriv($(lag)[1m]) and min_over_time($(lag)[1m]) >= 0)
