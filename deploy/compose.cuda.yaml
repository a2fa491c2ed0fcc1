# Gives compose.yaml's worker a GPU. Use it with NUDGE_VARIANT=cuda.
services:
  worker:
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
