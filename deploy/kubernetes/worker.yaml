apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamdedup-worker
  labels: &labels
    app.kubernetes.io/name: streamdedup
    app.kubernetes.io/component: worker
spec:
  replicas: 2 # Up to one for each partition of the input topic gets work.
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # The links would be variables that start with STREAMDEDUP_, and so unknown settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45 # It finishes the batch in hand.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: streamdedup
          args:
            - run
            - --config=/etc/streamdedup/streamdedup.toml
            - --metrics-host=0.0.0.0
            - --jobs=1 # It would see the node's cores, but has the time of a single one.
          ports:
            - { name: metrics, containerPort: 9464 }
          resources:
            requests: { cpu: 500m, memory: 512Mi, ephemeral-storage: 64Mi }
            limits: { cpu: "1", memory: 1Gi, ephemeral-storage: 512Mi }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          # It holds during an outage of Kafka or Redis, which a restart would not cure.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/streamdedup, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/streamdedup, readOnly: true }
            - { name: scratch, mountPath: /tmp }
            - { name: models, mountPath: /var/cache/streamdedup }
      volumes:
        - { name: settings, configMap: { name: streamdedup } }
        - name: secrets
          secret:
            secretName: streamdedup
            defaultMode: 0440
            items:
              - { key: store-password, path: store-password }
              - { key: kafka-password, path: kafka-password }
        - { name: scratch, emptyDir: {} }
        - { name: models, emptyDir: {} }
