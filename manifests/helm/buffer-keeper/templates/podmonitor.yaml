{{- if and .Values.podMonitor.enabled (eq .Values.kind "Deployment") }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "buffer-keeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels := merge (include "buffer-keeper.labels" . | fromYaml) (.Values.podMonitor.labels | default dict) }}
    {{- include "buffer-keeper.strings" $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "buffer-keeper.selector" . | nindent 6 }}
  podMetricsEndpoints:
  - port: metrics
    {{- with .Values.podMonitor.interval }}
    interval: {{ quote . }}
    {{- end }}
{{- end }}
