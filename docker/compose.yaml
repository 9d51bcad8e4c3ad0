# A whole hub on one machine. docs/operating.md says what to change before others can reach it.
name: starglobe

x-checking: &checking
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

x-cluster-settings: &cluster-settings
  STARGLOBE_KAFKA: kafka:9092
  STARGLOBE_CLUSTER: starglobe
  STARGLOBE_REPLICATION_FACTOR: '1'
  STARGLOBE_SECRET_KEY: ${STARGLOBE_SECRET_KEY:?set it to a secret of 64 hexadecimal digits}

x-role: &role
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  stop_grace_period: 20s
  environment: *cluster-settings
  depends_on:
    kafka:
      condition: service_healthy

services:
  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: '1'
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: 'false'
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: '0'
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: '1'
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: '1'
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: '1'
      # A lone broker has no replica to stand in for the disk.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: '1'
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      <<: *checking
      test: ['CMD', '/opt/kafka/bin/kafka-broker-api-versions.sh', '--bootstrap-server', 'localhost:9092']

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: hub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a secret of letters and digits}
      POSTGRES_DB: hub
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *checking
      test: ['CMD', 'pg_isready', '--host', '127.0.0.1', '--username', 'hub']

  optimizer:
    <<: *role
    command: ['optimizer', '--health-port', '7701']
    environment:
      <<: *cluster-settings
      STARGLOBE_OLD_SECRET_KEY: ${STARGLOBE_OLD_SECRET_KEY:-}
      STARGLOBE_DATABASE_URL: postgres://hub:${POSTGRES_PASSWORD:?set it to a secret of letters and digits}@postgres:5432/hub
    depends_on:
      kafka:
        condition: service_healthy
      postgres:
        condition: service_healthy
    healthcheck:
      <<: *checking
      test:
        [
          'CMD',
          'node',
          '-e',
          "fetch('http://127.0.0.1:7701/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))",
        ]

  gateway:
    <<: *role
    command: ['gateway', '--host', '0.0.0.0', '--port', '7700']
    environment:
      <<: *cluster-settings
      STARGLOBE_TOKEN: ${STARGLOBE_TOKEN:?set it to a secret for the operator}
    ports:
      - 127.0.0.1:7700:7700
    healthcheck:
      <<: *checking
      test:
        [
          'CMD',
          'node',
          '-e',
          "fetch('http://127.0.0.1:7700/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))",
        ]

  peer-1:
    <<: *role
    command: ['peer', '--id', '1', '--health-port', '7711']
    healthcheck:
      <<: *checking
      test:
        [
          'CMD',
          'node',
          '-e',
          "fetch('http://127.0.0.1:7711/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))",
        ]

  peer-2:
    <<: *role
    command: ['peer', '--id', '2', '--health-port', '7712']
    healthcheck:
      <<: *checking
      test:
        [
          'CMD',
          'node',
          '-e',
          "fetch('http://127.0.0.1:7712/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))",
        ]

  peer-3:
    <<: *role
    command: ['peer', '--id', '3', '--health-port', '7713']
    healthcheck:
      <<: *checking
      test:
        [
          'CMD',
          'node',
          '-e',
          "fetch('http://127.0.0.1:7713/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))",
        ]

volumes:
  kafka:
  postgres:
