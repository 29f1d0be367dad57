apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "buffer-keeper.name" . }}-policy
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "buffer-keeper.labels" . | nindent 4 }}
data:
  policy.yaml: |
    apiVersion: bufferkeeper.io/v1alpha1
    kind: BufferPolicy
    {{- with omit (.Values.policy | default dict) "apiVersion" "kind" }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
