# A hospital deployment. docs/operations.md has the steps, from the two secrets to TLS.
name: echofuse

x-echofuse: &echofuse
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: settings.env
      required: false
  environment:
    ECHOFUSE_DATA_DIR: /data
    # No TLS is needed on a network that never leaves this machine.
    ECHOFUSE_DATABASE_URL: postgresql://echofuse:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/echofuse?sslmode=disable
    ECHOFUSE_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    ECHOFUSE_PUBLIC_URL: ${ECHOFUSE_PUBLIC_URL:-}
    TZ: ${TZ:-UTC}
    # Only the proxy and this machine can reach the API, so it may believe what they say of the client.
    FORWARDED_ALLOW_IPS: "*"
  volumes:
    - data:/data
    - cache:/cache
  networks: [private]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  migrate:
    <<: *echofuse
    command: [echofuse, migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  api:
    <<: *echofuse
    command: [echofuse, serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    networks: [private, public]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *echofuse
    command: [echofuse, worker]
    cpu_shares: 256 # a quarter of the others', since its niceness counts only inside its own container
    networks: [private, pacs]
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      test: [CMD, echofuse, worker, --check]
      interval: 60s
      timeout: 30s
      start_period: 30s

  receiver:
    <<: *echofuse
    profiles: [dicom]
    command: [env, ECHOFUSE_DICOM_HOST=0.0.0.0, ECHOFUSE_DICOM_PORT=11112, echofuse, receive]
    ports: ["${DICOM_ADDRESS:-127.0.0.1}:11112:11112"]
    networks: [private, public]

  postgres:
    image: postgres:18
    restart: unless-stopped
    # Its own log would otherwise quote the values of a statement that fails.
    command: [postgres, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: echofuse
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql"]
    networks: [private]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, echofuse]
      interval: 5s
      retries: 12

  redis:
    image: redis:8
    restart: unless-stopped
    # Nothing is saved: the jobs table is the record, and workers publish again what Redis forgets.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    networks: [private]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 12

  proxy:
    image: caddy:2
    profiles: [tls]
    restart: unless-stopped
    ports: ["443:443"]
    configs:
      - { source: caddyfile, target: /etc/caddy/Caddyfile }
    volumes: ["./certificates:/certificates:ro"]
    networks: [public]
    depends_on:
      api: { condition: service_healthy }

configs:
  caddyfile:
    content: |
      {
        admin off
        auto_https off
        log {
          # An error would be logged with its address, which may hold a one-time link.
          exclude http.log.error
        }
      }
      :443 {
        tls /certificates/site.crt /certificates/site.key
        reverse_proxy api:8000
      }

networks:
  # With no route out, neither a worker nor the database can send anything anywhere.
  private: { internal: true }
  # Workers fetch exams and send reports, so a site with a PACS opens this one.
  pacs: { internal: "${ISOLATE_WORKERS:-true}" }
  public:

volumes:
  cache:
  data:
  database:
    # A new major version of PostgreSQL refuses an old one's volume. docs/operations.md has the steps.
    name: ${DATABASE_VOLUME:-echofuse_database}
