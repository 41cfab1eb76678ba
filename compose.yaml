# PostgreSQL, one `serve` and two workers. docs/operating.md has the steps.
name: threadshot

x-threadshot: &threadshot
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 40s # Running turns get 25 seconds to finish.
  depends_on:
    postgres:
      condition: service_healthy
  env_file: .env
  environment:
    THREADSHOT_STORAGE_URL: postgresql://threadshot:${POSTGRES_PASSWORD:?put one in .env, from openssl rand -hex 24}@postgres/threadshot
    THREADSHOT_SECRETS_KEY: ${THREADSHOT_SECRETS_KEY:?put one in .env, from openssl rand -hex 24}
    THREADSHOT_MONITORING_LOGS: json
  volumes:
    - data:/data
    - type: bind
      source: ./config.toml
      target: /data/config.toml
      read_only: true
      bind:
        create_host_path: false
    - ./my-agents:/data/my-agents:ro
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  serve:
    <<: *threadshot
    command: [serve]

  worker:
    <<: *threadshot
    command: [worker, --concurrency, "200"]
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: threadshot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in .env, from openssl rand -hex 24}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image sets up a new database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=threadshot]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
