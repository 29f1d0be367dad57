apiVersion: batch/v1
kind: CronJob
metadata:
  name: buffer-keeper
  namespace: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
spec:
  schedule: "*/2 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      # Under Forbid, a stuck pass would block all later ones.
      activeDeadlineSeconds: 300
      # The next run is the retry.
      backoffLimit: 0
      template:
        metadata:
          labels:
            app.kubernetes.io/name: buffer-keeper
            app.kubernetes.io/component: keeper
        spec:
          restartPolicy: Never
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
            - --interval=0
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
