# The service is headless, so its DNS name resolves to every ready worker. The server divides the
# work among them.
apiVersion: v1
kind: Service
metadata:
  name: nudge-workers
spec:
  clusterIP: None
  selector: { app.kubernetes.io/component: worker }
  ports:
    - { name: grpc, port: 7471, targetPort: grpc }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nudge-worker
spec:
  # No `replicas`, so that applying this again does not undo `kubectl scale`.
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/component: worker }
    spec:
      containers:
        - name: nudge
          command:
            - nudge-worker
            - serve
            - /models/$(CHECKPOINT)
            - --policy=/models/bundle
            - --listen=0.0.0.0:7471
            - --access=/access
            - --device=$(DEVICE)
          envFrom:
            - configMapRef: { name: nudge-worker }
            - secretRef: { name: nudge-hugging-face, optional: true } # HF_TOKEN
          volumeMounts:
            - { name: cache, mountPath: /cache }
          ports:
            - { name: grpc, containerPort: 7471 }
          # The port opens once the checkpoint is loaded and has passed its check.
          startupProbe:
            tcpSocket: &port { port: grpc }
            periodSeconds: 5
            failureThreshold: 240
          readinessProbe: { tcpSocket: *port }
          livenessProbe: { tcpSocket: *port, failureThreshold: 6 }
          resources:
            requests: { cpu: "2", memory: 8Gi }
      volumes:
        - name: cache
          emptyDir: {}
        - name: access
          secret: { secretName: nudge-worker-access, defaultMode: 0440 }
