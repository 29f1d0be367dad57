apiVersion: batch/v1
kind: CronJob
metadata:
  # The components find it by this name.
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
          - name: descheduler
            image: buffer-keeper-descheduler:dev
            args:
            - --policy-config-file=/etc/descheduler/policy.yaml
            # Nothing scrapes or probes so short a run.
            - --secure-port=0
            # No memory limit: the descheduler caches whole pods, so its size follows the cluster's.
            resources:
              requests:
                cpu: 100m
                memory: 256Mi
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities:
                drop: [ALL]
            volumeMounts:
            - name: policy
              mountPath: /etc/descheduler
              readOnly: true
          volumes:
          - name: policy
            configMap:
              name: descheduler-policy
