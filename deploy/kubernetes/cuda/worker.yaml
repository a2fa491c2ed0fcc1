apiVersion: apps/v1
kind: Deployment
metadata:
  name: nudge-worker
spec:
  # A new pod would otherwise wait for ever for a GPU that an old one holds.
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  template:
    spec:
      containers:
        - name: nudge
          image: nudge:cuda
          resources:
            limits: { nvidia.com/gpu: 1 }
