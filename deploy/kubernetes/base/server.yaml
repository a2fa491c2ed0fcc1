apiVersion: v1
kind: Service
metadata:
  name: nudge
spec:
  selector: { app.kubernetes.io/component: server }
  ports:
    - { name: grpc, port: 7470, targetPort: grpc }
    - { name: console, port: 7480, targetPort: console }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nudge
spec:
  replicas: 1 # never more: each would have a database of its own
  serviceName: nudge
  selector:
    matchLabels: { app.kubernetes.io/component: server }
  template:
    metadata:
      labels: { app.kubernetes.io/component: server }
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: nudge
          command:
            - nudge-server
            - --data=/var/lib/nudge/data
            - --policy=/models/bundle
            - --listen=0.0.0.0:7470
            - --console=0.0.0.0:7480
            - --access=/access
            - --worker=nudge-workers:7471
          ports:
            - { name: grpc, containerPort: 7470 }
            - { name: console, containerPort: 7480 }
          # Kubernetes' gRPC probe cannot speak TLS.
          startupProbe:
            httpGet: &health { scheme: HTTPS, port: console, path: /healthz }
            periodSeconds: 2
            failureThreshold: 900 # a migration, or the check of a restored backup, reads it all
          readinessProbe: { httpGet: *health, timeoutSeconds: 5 }
          livenessProbe: { httpGet: *health, timeoutSeconds: 5, failureThreshold: 6 }
          resources:
            requests: { cpu: "2", memory: 4Gi }
          volumeMounts:
            - { name: data, mountPath: /var/lib/nudge }
      volumes:
        - name: access
          secret: { secretName: nudge-access, defaultMode: 0440 }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce] # a block device: SQLite's log is not safe on a network folder
        resources:
          requests: { storage: 100Gi }
