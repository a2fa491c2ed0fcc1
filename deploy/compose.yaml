# A server, and a worker if the policy needs one, on one machine. Copy this file to a folder that
# holds models/, data/ and cache/; docs/guides/deploy.md has the steps.
name: nudge

x-container: &container
  image: nudge:${NUDGE_VARIANT:-cpu}
  # Your own user, so that the secrets stay private and the data stays yours.
  user: ${NUDGE_USER:?set it to the output of id -u, a colon, and id -g}
  init: true
  read_only: true
  tmpfs: ["/tmp:exec,mode=1777"] # an aoti policy is unpacked there, and loaded
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-models: &models
  { type: bind, source: ./models, target: /models, read_only: true, bind: { create_host_path: false } }

services:
  server:
    <<: *container
    # The server refuses --worker for a bundle that needs none.
    command: >-
      nudge-server --data=/var/lib/nudge --policy=/models/bundle --access=/access
      --listen=0.0.0.0:7470 --console=0.0.0.0:7480 ${NUDGE_CHECKPOINT:+--worker=worker:7471}
    ports: ["7470:7470", "127.0.0.1:7480:7480"]
    volumes:
      - *models
      - { type: bind, source: ./data, target: /var/lib/nudge, bind: { create_host_path: false } }
      - { type: bind, source: ./access, target: /access, read_only: true, bind: { create_host_path: false } }
    healthcheck:
      test: [CMD, curl, --fail, --silent, --cacert, /access/certificate.pem, "https://localhost:7480/healthz"]
      interval: 10s
      start_period: 10m
    restart: unless-stopped
    stop_grace_period: 1m

  worker:
    <<: *container
    profiles: [worker]
    command:
      - nudge-worker
      - serve
      - /models/${NUDGE_CHECKPOINT:-}
      - --policy=/models/bundle
      - --listen=0.0.0.0:7471
      - --access=/access
      - --device=${NUDGE_VARIANT:-cpu}
    ports: ["7471:7471"] # robots replan here
    environment: # LeRobot fetches a policy's backbone and tokenizer by name
      HF_HOME: /cache
      HF_TOKEN: ${HF_TOKEN:-}
      HF_HUB_OFFLINE: ${HF_HUB_OFFLINE:-0}
    volumes:
      - *models
      - { type: bind, source: ./cache, target: /cache, bind: { create_host_path: false } }
      - { type: bind, source: ./access/worker, target: /access, read_only: true, bind: { create_host_path: false } }
    restart: unless-stopped

  # docker compose run --rm access init|add|list|revoke access ...
  access:
    <<: *container
    profiles: [access]
    entrypoint: [nudge-server, access]
    network_mode: none
    working_dir: /lab
    volumes: [{ type: bind, source: ., target: /lab }]
