{{- if eq .Values.kind "Deployment" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "buffer-keeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "buffer-keeper.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  selector:
    matchLabels:
      {{- include "buffer-keeper.selector" . | nindent 6 }}
  template:
    {{- include "buffer-keeper.pod" . | nindent 4 }}
{{- end }}
