name: rather

x-rather: &rather
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    RATHER_DATABASE_URL: postgresql://rather@postgres:5432/rather
    PGPASSWORD: &password ${POSTGRES_PASSWORD:-rather}
    # The port is published on this machine only. Set both keys before you change that.
    RATHER_ALLOW_NO_KEY: "true"
    # A name with no value is passed on from your shell, or from a file .env beside this one.
    RATHER_ADMIN_KEY:
    RATHER_ALLOWED_HOSTS:
    RATHER_API_KEY:
    RATHER_BLEND:
    RATHER_EPOCHS:
    RATHER_EVENT_WEIGHTS:
    RATHER_FACTORS:
    RATHER_HISTORY_CACHE_MB:
    RATHER_LEARNING_RATE:
    RATHER_LEASE_SECONDS:
    RATHER_LOG_FORMAT:
    RATHER_MODEL:
    RATHER_PROPENSITY_WEIGHTING:
    RATHER_REGULARIZATION:
    RATHER_RETENTION_DAYS:
    RATHER_SAMPLER:
    RATHER_SEED:
    RATHER_THREADS:
    RATHER_TRAIN_INTERVAL:

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: rather
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since a first start briefly runs a server that listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rather]
      interval: 2s
      retries: 30

  api:
    <<: *rather
    command: [serve, --host, 0.0.0.0, --port, "8000", --no-trainer]
    ports:
      - 127.0.0.1:${PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health/ready')"]
      interval: 10s
      start_period: 2m

  worker:
    <<: *rather
    command: [worker]

volumes:
  postgres:
