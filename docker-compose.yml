# Counterseal on PostgreSQL and Redis. docs/deploying.md says what goes into .env.
name: counterseal

x-counterseal: &counterseal
  build: .
  env_file:
    - path: .env
      required: false
  environment:
    COUNTERSEAL_DATABASE_URL: postgresql://counterseal:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/counterseal
    COUNTERSEAL_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    COUNTERSEAL_PUBLIC_URL: ${COUNTERSEAL_PUBLIC_URL:?set it in .env}
    # The port is open only to the host, whose proxy arrives from Docker's private network.
    COUNTERSEAL_TRUSTED_PROXIES: ${COUNTERSEAL_TRUSTED_PROXIES:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16}
    # For stateful targets: each container's address on Docker's private network.
    COUNTERSEAL_SESSION_HOST: ${COUNTERSEAL_SESSION_HOST:-hostname}
  volumes:
    - keys:/data
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-checks: &checks
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  migrate:
    <<: *counterseal
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *counterseal
    command: [web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 45s
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - |
          from http.client import HTTPConnection
          web = HTTPConnection("127.0.0.1:8000")
          web.request("GET", "/healthz")
          raise SystemExit(web.getresponse().status != 200)

  worker:
    <<: *counterseal
    command: [worker]
    # Long enough to finish a write and its reads; raise it with the targets' timeouts.
    stop_grace_period: 2m
    healthcheck:
      <<: *checks
      test: [CMD, counterseal, health, worker]

  scheduler:
    <<: *counterseal
    command: [scheduler]
    healthcheck:
      <<: *checks
      test: [CMD, counterseal, health, scheduler]

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: counterseal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      # Over TCP: while it first sets itself up, the server answers only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=counterseal]
      interval: 5s
      retries: 20

  # It keeps nothing: a message is only a hint, and the sweep repeats those that are lost.
  redis:
    image: redis:7
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep PONG]
      interval: 5s
      retries: 20

volumes:
  database:
  keys:
