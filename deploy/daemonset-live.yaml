# Watches the plaintext Kafka traffic of every node, from outside its path.
# See docs/sidecar.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kafkatap
spec:
  selector:
    matchLabels:
      app: kafkatap
  template:
    metadata:
      labels:
        app: kafkatap
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: kafkatap
          image: kafkatap:local
          # Port 9464 is open to whoever can reach the node.
          args: [live, --port=9092, "--http=:9464", --output=json]
          env:
            - name: KAFKATAP_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: GOMEMLIMIT
              value: 400MiB
          ports:
            - name: kafkatap
              containerPort: 9464
          readinessProbe:
            httpGet:
              path: /readyz
              port: 9464
          livenessProbe:
            httpGet:
              path: /healthz
              port: 9464
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            # An added capability takes effect only for root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [NET_RAW]
            seccompProfile:
              type: RuntimeDefault
