# A StatefulSet keeps the catalogue, which takes minutes to make again for a large store.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: streamdedup-desk
  labels: &labels
    app.kubernetes.io/name: streamdedup
    app.kubernetes.io/component: desk
spec:
  serviceName: streamdedup-desk
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      # The links would be variables that start with STREAMDEDUP_, and so unknown settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30 # It finishes the requests in hand.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: desk
          image: streamdedup
          args:
            - serve
            - --config=/etc/streamdedup/streamdedup.toml
            - --host=0.0.0.0
            - --catalogue=/var/lib/streamdedup/catalogue
          ports:
            - { name: http, containerPort: 8080 }
          resources:
            requests: { cpu: 250m, memory: 1Gi, ephemeral-storage: 64Mi }
            limits: { cpu: "2", memory: 2Gi, ephemeral-storage: 2Gi }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/streamdedup, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/streamdedup, readOnly: true }
            - { name: catalogue, mountPath: /var/lib/streamdedup }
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
              - { key: desk-token, path: desk-token }
        - { name: scratch, emptyDir: {} }
        - { name: models, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: catalogue }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: streamdedup-desk
  labels: &labels
    app.kubernetes.io/name: streamdedup
    app.kubernetes.io/component: desk
spec:
  selector: *labels
  ports:
    - { name: http, port: 8080, targetPort: http }
