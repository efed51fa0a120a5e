# A hub on PostgreSQL and Redis. docs/deployment.md says how to start it.
name: kernelhub

x-servers: &servers
  DATABASE_URL: postgresql://kernelhub:${POSTGRES_PASSWORD:?set it in .env}@database/kernelhub
  CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@broker/0

x-kernelhub: &kernelhub
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *kernelhub
  command: [worker]
  environment:
    <<: *servers
    TMPDIR: /var/tmp
    # Those with no value are passed on only where they are set.
    KERNELHUB_LLM_MODEL:
    KERNELHUB_LLM_OPTIONS:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
  # The locks that keep two timings off one card are in the host's /tmp.
  volumes: ["/tmp:/tmp"]
  # Kernels are built and loaded here.
  tmpfs: ["/var/tmp:exec,size=4g,mode=1777"]
  mem_limit: 32g
  pids_limit: 8192
  depends_on:
    site: { condition: service_healthy } # It migrates the database.

services:
  site:
    <<: *kernelhub
    command: [serve, --host, 0.0.0.0, --no-worker]
    environment:
      <<: *servers
      KERNELHUB_HOSTS:
      KERNELHUB_HTTPS:
      KERNELHUB_NEW_PROJECT_TOKENS:
      KERNELHUB_REQUESTS_PER_MINUTE:
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["site:/var/lib/kernelhub"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz")
      interval: 10s
      start_period: 5m
    depends_on:
      database: { condition: service_healthy }
      broker: { condition: service_healthy }

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args: { BASE: "nvidia/cuda:13.0.1-devel-ubuntu24.04" }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  database:
    image: postgres:15 # The version of the site's pg_dump, which is Debian's.
    user: postgres
    restart: unless-stopped
    shm_size: 1g
    environment:
      POSTGRES_USER: kernelhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, since the server that sets up a new database answers only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kernelhub]
      interval: 10s
      start_period: 1m

  broker:
    image: redis:7
    user: redis
    restart: unless-stopped
    # It only wakes workers, so it keeps nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 10s

volumes:
  database:
  site:
