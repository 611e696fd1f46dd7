# A cluster on one machine. docs/cluster.md explains it, and says what changes on several.
# It has been validated with `docker compose config`, and has never been started.
name: seatrial

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
  entrypoint: [/bin/sh, -euc]
  restart: on-failure:10

x-postgres: &postgres
  image: postgres:17
  restart: unless-stopped
  healthcheck:
    # Over TCP, because the first start listens on a socket alone while it sets itself up.
    test: [CMD, pg_isready, --host, 127.0.0.1]
    interval: 5s
    retries: 30

services:
  # Journals, inputs, agents and files. This is the data to back up.
  database:
    <<: *postgres
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: seatrial
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it to letters and digits}
    ports: ["127.0.0.1:5432:5432"]
    volumes: [database:/var/lib/postgresql/data]
    networks: [work]

  # Temporal's own state, which holds only identifiers. Workers cannot reach it.
  temporal-database:
    <<: *postgres
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &temporal-password ${TEMPORAL_DATABASE_PASSWORD:?set it}
    volumes: [temporal-database:/var/lib/postgresql/data]
    networks: [temporal]

  temporal-schema:
    <<: *temporal-tools
    environment:
      SQL_PASSWORD: *temporal-password
    command:
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          tool="temporal-sql-tool --plugin postgres12 --ep temporal-database -p 5432 -u temporal --db $${pair%:*}"
          update="update-schema -d /etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned"
          # Only a database that cannot be updated yet is set up.
          $$tool $$update || { $$tool create; $$tool setup-schema -v 0.0; $$tool $$update; }
        done
    depends_on:
      temporal-database: {condition: service_healthy}
    networks: [temporal]

  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.0}
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: temporal-database
      POSTGRES_USER: temporal
      POSTGRES_PWD: *temporal-password
      BIND_ON_IP: 0.0.0.0
      NUM_HISTORY_SHARDS: "128"  # it cannot be changed after the first start
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - {source: temporal-dynamic, target: /etc/temporal/dynamic.yaml}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      retries: 60
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    ports: ["127.0.0.1:7233:7233"]
    networks: [temporal, work]

  temporal-namespace:
    <<: *temporal-tools
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        temporal operator namespace describe --namespace default ||
          temporal operator namespace create --namespace default --retention 24h
    depends_on:
      temporal: {condition: service_healthy}
    networks: [temporal]

  worker:
    build: {context: .., dockerfile: deploy/Dockerfile}
    command:
      - worker
      - --json
      - --allow-model=${ALLOW_MODEL:?set it to the models that batches may use, such as openai/*}
      - --concurrency=${CONCURRENCY:-32}
    environment:
      SEATRIAL_TEMPORAL: temporal:7233
      SEATRIAL_DATABASE_URL: postgresql://seatrial:${DATABASE_PASSWORD}@database/seatrial
      # The providers' keys reach these containers and no other.
      OPENAI_API_KEY:
      ANTHROPIC_API_KEY:
      GEMINI_API_KEY:
      SEATRIAL_API_KEY:
    deploy:
      replicas: ${WORKERS:-3}
    restart: unless-stopped
    init: true
    stop_grace_period: 130s  # longer than the worker's own `--grace`
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      database: {condition: service_healthy}
      temporal-namespace: {condition: service_completed_successfully}
    networks: [work]

configs:
  temporal-dynamic:
    content: "{}"

networks:
  work:
  temporal:
    internal: true

volumes:
  database:
  temporal-database:
