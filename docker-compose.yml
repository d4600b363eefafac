name: trialbook

x-trialbook: &trialbook
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-as-owner: &as-owner
  <<: *trialbook
  environment:
    TRIALBOOK_DATABASE_URL: postgresql://trialbook_owner@db/trialbook?service=trialbook
    PGSERVICEFILE: /passwords/owner/service.conf
  networks: [database]
  healthcheck: { disable: true }
  depends_on:
    db: { condition: service_healthy }

services:
  db:
    image: postgres:18-bookworm
    # Docker's 64 MB of /dev/shm can run out under parallel queries and vacuums.
    shm_size: 256mb
    entrypoint: [sh, /setup/passwords.sh, /passwords, docker-entrypoint.sh]
    # Statements and error details can quote sealed data.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    volumes:
      - database:/var/lib/postgresql
      - owner-password:/passwords/owner
      - api-password:/passwords/api
      - ./docker/passwords.sh:/setup/passwords.sh:ro
      - ./docker/roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    networks: [database]
    healthcheck:
      # Over TCP, because the server that runs roles.sql listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 3s
      start_period: 60s
    stop_grace_period: 60s
    restart: unless-stopped

  migrate:
    <<: *as-owner
    command: [migrate, --serving-role, trialbook_api]
    volumes:
      - owner-password:/passwords/owner:ro

  api:
    <<: *trialbook
    environment:
      TRIALBOOK_DATABASE_URL: postgresql://trialbook_api@db/trialbook?service=trialbook
      PGSERVICEFILE: /passwords/api/service.conf
      # A TLS proxy on the host arrives from the gateway's address, and the port is published on loopback only.
      FORWARDED_ALLOW_IPS: "*"
      TRIALBOOK_WITNESSES: ${TRIALBOOK_WITNESSES:-}
    volumes:
      - keys:/data
      - api-password:/passwords/api:ro
    networks: [default, database]
    ports: ["127.0.0.1:${TRIALBOOK_PORT:-8000}:8000"]
    depends_on:
      migrate: { condition: service_completed_successfully }
    stop_grace_period: 70s
    restart: unless-stopped

  # docker compose run --rm -T restore < BACKUP
  restore:
    <<: *as-owner
    profiles: [restore]
    entrypoint: [sh, -c, cat > /data/incoming && trialbook restore /data/incoming && rm /data/incoming]
    volumes:
      - keys:/data
      - owner-password:/passwords/owner:ro

networks:
  database: { internal: true }

volumes:
  database:
  keys:
  owner-password:
  api-password:
