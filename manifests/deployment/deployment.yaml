apiVersion: apps/v1
kind: Deployment
metadata:
  name: buffer-keeper
  namespace: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: buffer-keeper
      app.kubernetes.io/component: keeper
  template:
    metadata:
      labels:
        app.kubernetes.io/name: buffer-keeper
        app.kubernetes.io/component: keeper
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: buffer-keeper
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: buffer-keeper
        image: buffer-keeper:dev
        args:
        - run
        - --policy-config-file=/etc/buffer-keeper/policy.yaml
        - --metrics-bind-address=:8080
        # Also with one replica: a rolling update runs two for a moment.
        - --leader-elect
        ports:
        - name: metrics
          containerPort: 8080
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
          limits:
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        # No subPath: the kubelet would not pass on changes to the policy.
        - name: policy
          mountPath: /etc/buffer-keeper
          readOnly: true
      volumes:
      - name: policy
        configMap:
          name: buffer-keeper-policy
