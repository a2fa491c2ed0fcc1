# The base, with one NVIDIA GPU for each worker. The server stays on the CPU.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: nudge
resources:
  - ../base
configMapGenerator:
  - name: nudge-worker
    behavior: merge
    literals: [DEVICE=cuda]
patches:
  - path: worker.yaml
    target: { kind: Deployment }
