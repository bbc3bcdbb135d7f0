# echo EYEFUL_API_KEY=$(openssl rand -hex 24) > .env
# docker compose up --build

x-worker: &worker
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - uploads:/data
    - models:/cache
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }

x-library: &library
  EYEFUL_REDIS: redis://redis:6379
  EYEFUL_KAFKA: kafka:9092
  EYEFUL_ENCODER: ${EYEFUL_ENCODER:-}
  EYEFUL_SCALE: ${EYEFUL_SCALE:-}
  EYEFUL_LOG_FORMAT: json

services:
  query: &query
    <<: *worker
    command: [query]
    environment:
      <<: *library
      EYEFUL_API_KEY: ${EYEFUL_API_KEY:?set EYEFUL_API_KEY to a long random secret, in a file named .env}
    ports:
      - "${EYEFUL_BIND:-127.0.0.1}:8000:8000"

  # Replicas of one service would race for the ports of a range.
  query-2:
    <<: *query
    ports:
      - "${EYEFUL_BIND:-127.0.0.1}:8001:8000"

  learner:
    <<: *worker
    command: [learn]
    deploy:
      replicas: 2
    environment:
      <<: *library
      EYEFUL_HEALTH_PORT: "8000"

  redis:
    image: redis:8
    user: redis
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 10m

  kafka:
    image: apache/kafka:4.1.0
    user: appuser
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A lone broker has no replica to fall back on after a power cut, so it syncs each message.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD-SHELL, "/opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server kafka:9092"]
      interval: 15s
      timeout: 15s
      start_period: 2m

volumes:
  kafka:
  models:
  redis:
  uploads:
