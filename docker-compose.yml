name: rather

x-image: &image
  build: .
  restart: unless-stopped
  stop_grace_period: 30s

x-rather: &rather
  <<: *image
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    RATHER_DATABASE_URL: postgresql://rather@postgres:5432/rather
    PGPASSWORD: &password ${POSTGRES_PASSWORD:-rather}
    # Ports are published on this machine only. Set both keys before you change that.
    RATHER_ALLOW_NO_KEY: "true"
    # A name with no value is passed on from your shell, or from a file .env beside this one.
    RATHER_ADMIN_KEY:
    RATHER_ALLOWED_HOSTS:
    RATHER_API_KEY:
    RATHER_BLEND:
    RATHER_CATALOGUED_ONLY:
    RATHER_CLIENT_TIMEOUT_SECONDS:
    RATHER_DASK_ADDRESS:
    RATHER_EPOCHS:
    RATHER_EVENT_WEIGHTS:
    RATHER_EVENT_ALIASES:
    RATHER_FACTORS:
    RATHER_HISTORY_CACHE_MB:
    RATHER_IMAGE_HOSTS:
    RATHER_KEEP_ALIVE_SECONDS:
    RATHER_LEARNING_RATE:
    RATHER_LEASE_SECONDS:
    RATHER_LOG_FORMAT:
    RATHER_MERCHANDISER_KEY:
    RATHER_MODEL:
    RATHER_PROPENSITY_WEIGHTING:
    RATHER_REGULARIZATION:
    RATHER_RETENTION_DAYS:
    RATHER_ATTRIBUTION_DAYS:
    RATHER_CURRENCY:
    RATHER_SEGMENT_TRAITS:
    RATHER_BANNER:
    RATHER_SAMPLER:
    RATHER_SEED:
    RATHER_TEXT_MODEL:
    RATHER_THREADS:
    RATHER_TRAIN_INTERVAL:
    RATHER_STOREFRONT_ORIGINS:
    RATHER_STOREFRONT_SECRET:
    RATHER_STOREFRONT_RATE:
    RATHER_PUBLIC_ATTRIBUTES:
    RATHER_TRUSTED_PROXIES:
    RATHER_CATALOGUE_URL:
    RATHER_CATALOGUE_INTERVAL:
    RATHER_SHOPIFY_SECRET:
    RATHER_WOOCOMMERCE_SECRET:

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    # A process of Rather holds up to 16. This fits the proxy's 16 replicas, api, worker and a few one-off commands.
    command: [postgres, -c, max_connections=400]
    # Parallel queries and vacuums work in /dev/shm, and fail when Docker's 64 MB are used up.
    shm_size: 256mb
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

  api: &api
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
      - models:/var/cache/models

  # docker compose --profile storefront up, once deploy/nginx.conf has your host's name.
  # This opens port 443 to the public, for /storefront/ and /webhooks/ only.
  storefront:
    image: nginx:1.28
    profiles: [storefront]
    restart: unless-stopped
    depends_on: [api]
    # Through a published port, Docker may put its own address in place of each visitor's.
    network_mode: host
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - /etc/letsencrypt:/etc/letsencrypt:ro

  # RATHER_DASK_ADDRESS=tcp://scheduler:8786 docker compose --profile cluster up
  # Whoever reaches a scheduler can run any code on its workers, so its port is never published.
  scheduler:
    <<: *image
    profiles: [cluster]
    entrypoint: [dask]
    command: [scheduler, --host, scheduler, --port, "8786", --no-dashboard]

  dask-worker:
    <<: *image
    profiles: [cluster]
    entrypoint: [dask]
    command: [worker, "tcp://scheduler:8786", --no-dashboard]
    depends_on: [scheduler]
    deploy:
      replicas: 2

  replica:
    <<: *api
    profiles: [cluster]
    ports: []
    deploy:
      replicas: 2

  proxy:
    image: haproxy:3.2
    profiles: [cluster]
    restart: unless-stopped
    depends_on: [replica]
    ports:
      - 127.0.0.1:${PROXY_PORT:-8080}:8080
    configs:
      - source: proxy
        target: /usr/local/etc/haproxy/haproxy.cfg

configs:
  proxy:
    content: |
      global
        maxconn 8192

      # Docker's own name server, which gives one address for each replica.
      resolvers docker
        nameserver docker 127.0.0.11:53
        accepted_payload_size 8192

      listen rather
        mode http
        bind :8080
        timeout connect 2s
        timeout client 1m
        timeout server 10m  # Erasing a long history takes many steps.
        balance leastconn
        # Only a request that never reached a replica goes to another, so nothing is written twice.
        option redispatch 1
        option httpchk GET /health/ready
        server-template replica 16 replica:8000 check resolvers docker resolve-prefer ipv4 init-addr none

volumes:
  postgres:
  models:
