# An application whose plaintext Kafka connections pass through kafkatap, with
# no change to its settings. Needs Kubernetes 1.29. See docs/sidecar.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: my-app
spec:
  selector:
    matchLabels:
      app: my-app
  template:
    metadata:
      labels:
        app: my-app
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      initContainers:
        - name: kafkatap-redirect
          image: kafkatap:local
          args: [redirect, apply, --port=9092, --exempt-uid=19092]
          securityContext:
            runAsUser: 0
            runAsNonRoot: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [NET_ADMIN]
        - name: kafkatap
          image: kafkatap:local
          restartPolicy: Always
          # The rules exempt this container's user, so it needs no mark.
          args: [proxy, --transparent, --mark=0, "--http=:9464", --output=json]
          env:
            - name: KAFKATAP_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: GOMEMLIMIT
              value: 400MiB
          ports:
            - name: kafkatap
              containerPort: 9464
          # The application starts once this passes. There is no liveness or
          # readiness probe, so that trouble in observing cannot stop traffic.
          startupProbe:
            httpGet:
              path: /readyz
              port: 9464
            periodSeconds: 1
            failureThreshold: 30
          # No CPU limit: a throttled proxy delays every request.
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            runAsUser: 19092
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
      containers:
        # It must not run as user 19092, or it bypasses the proxy.
        - name: my-app
          image: my-app:local
