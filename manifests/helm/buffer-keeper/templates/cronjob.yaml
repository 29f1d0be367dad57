{{- if eq .Values.kind "CronJob" }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "buffer-keeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "buffer-keeper.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.cronJob.schedule | quote }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      # Under Forbid, a stuck pass would block all later ones.
      activeDeadlineSeconds: {{ int .Values.cronJob.activeDeadlineSeconds }}
      # The next run is the retry.
      backoffLimit: 0
      template:
        {{- include "buffer-keeper.pod" . | nindent 8 }}
{{- end }}
