# RabbitMQ's own plugin, and rabbitmq_exporter. Depth counts unacknowledged messages too.
version: 1
rows:
  # A queue is one thing, however many nodes or exporters report it.
  - kind: queue
    name: $(name)
    shared: true
    each:
      - {name: "{queue}", messages: 'rabbitmq_queue_messages{vhost=~"/|"}'}
      - {name: "{queue}", messages: 'rabbitmq_detailed_queue_messages{vhost=~"/|"}'}
      - {name: "{vhost}/{queue}", messages: 'rabbitmq_queue_messages{vhost!="/"}'}
      - {name: "{vhost}/{queue}", messages: 'rabbitmq_detailed_queue_messages{vhost!="/"}'}
    depth: $(messages)

  # The default endpoint has only each node's total.
  - kind: queue
    name: all queues
    match: >
      rabbitmq_queue_messages{queue=""}
      unless ignoring (job, endpoint, vhost, queue) (rabbitmq_detailed_queue_messages or rabbitmq_queue_messages{queue!=""})
    depth: rabbitmq_queue_messages{queue=""}
