# One server and its policy workers. The secrets nudge-access and nudge-worker-access and the claim
# nudge-models are yours to make; docs/guides/deploy.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: nudge
labels:
  - pairs: { app.kubernetes.io/name: nudge }
    includeSelectors: true
resources:
  - namespace.yaml
  - server.yaml
  - workers.yaml
configMapGenerator:
  - name: nudge-worker
    literals:
      - CHECKPOINT=checkpoint # under /models: a LeRobot folder, or FILE.py:CLASS
      - DEVICE=cpu
      - HF_HOME=/cache # LeRobot fetches a policy's backbone and tokenizer by name
patches:
  - path: pod.yaml
    target: { kind: StatefulSet|Deployment }
