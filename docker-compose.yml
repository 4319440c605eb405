# One machine, for trials and small feeds. docs/deployment.md has the commands.
name: streamdedup

x-streamdedup: &streamdedup
  build:
    context: .
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped

services:
  kafka:
    image: &kafka-image apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,CONTROLLER://:9093,INTERNAL://:19092
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_MESSAGE_MAX_BYTES: 10485760 # above the largest article
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      start_period: 60s

  topics:
    image: *kafka-image
    depends_on:
      kafka: { condition: service_healthy }
    command:
      - sh
      - -ec
      - |
        for topic in articles stories articles.unique articles.dead stories.changes; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 \
            --create --if-not-exists --partitions 6 --topic "$$topic"
        done
        for topic in stories.current threads.current; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 \
            --create --if-not-exists --partitions 6 --topic "$$topic" \
            --config cleanup.policy=compact
        done

  redis:
    image: redis:7.4.9-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s

  worker:
    <<: *streamdedup
    command: [run]
    environment:
      STREAMDEDUP_BROKERS: kafka:19092
      STREAMDEDUP_STORE: redis://redis:6379
      STREAMDEDUP_UNIQUE_TOPIC: articles.unique
      STREAMDEDUP_CHANGES_TOPIC: stories.changes
      STREAMDEDUP_STORY_TOPIC: stories.current
      STREAMDEDUP_THREAD_TOPIC: threads.current
      STREAMDEDUP_KEEP_RECORDS: "true"
      STREAMDEDUP_METRICS_HOST: 0.0.0.0
      STREAMDEDUP_LOG_FORMAT: json
    volumes: ["models:/var/cache/streamdedup"] # for --semantic
    stop_grace_period: 45s
    depends_on:
      topics: { condition: service_completed_successfully }
      redis: { condition: service_healthy }
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:9464/readyz")
      interval: 10s
      start_period: 30s

  desk:
    <<: *streamdedup
    # In a container it cannot listen on loopback, so it needs a token. The first start makes one:
    # `docker compose exec desk cat token` shows it.
    entrypoint:
      - sh
      - -ec
      - |
        umask 077
        [ -s token ] || python -c 'import secrets; print(secrets.token_urlsafe())' > token
        exec streamdedup serve --token-file token --catalogue catalogue
    working_dir: /var/lib/streamdedup
    environment:
      STREAMDEDUP_HOST: 0.0.0.0
      STREAMDEDUP_STORE: redis://redis:6379
      STREAMDEDUP_KEEP_RECORDS: "true"
      STREAMDEDUP_LOG_FORMAT: json
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["desk:/var/lib/streamdedup", "models:/var/cache/streamdedup"]
    depends_on:
      redis: { condition: service_healthy }
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8080/readyz")
      interval: 10s
      start_period: 30s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamdedup.json
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 10s

  demo:
    <<: *streamdedup
    profiles: [demo]
    init: true
    entrypoint: [sh, -c, python examples/endless_feed.py | streamdedup publish -]
    working_dir: /demo
    environment:
      STREAMDEDUP_BROKERS: kafka:19092
    volumes: ["./examples:/demo/examples:ro"]
    depends_on:
      topics: { condition: service_completed_successfully }

volumes:
  kafka:
  redis:
  desk:
  models:
  prometheus:
