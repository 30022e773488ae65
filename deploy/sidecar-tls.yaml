# An application that speaks plaintext on loopback, while kafkatap speaks TLS and
# SCRAM to the cluster. Needs Kubernetes 1.29, and the Secret kafka-client that
# docs/sidecar.md shows how to make.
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
        - name: kafkatap
          image: kafkatap:local
          restartPolicy: Always
          args:
            - proxy
            - --bootstrap-server=kafka-bootstrap:9093
            - --command-config=/etc/kafkatap/client.properties
            - --listen=127.0.0.1:19092
            - --http=:9464
            - --output=json
          volumeMounts:
            - name: kafka-client
              mountPath: /etc/kafkatap
              readOnly: true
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
        - name: my-app
          image: my-app:local
          env:
            - name: KAFKA_BOOTSTRAP_SERVERS
              value: 127.0.0.1:19092
      volumes:
        - name: kafka-client
          secret:
            secretName: kafka-client
