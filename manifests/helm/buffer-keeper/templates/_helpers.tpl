{{/* 52 characters is the limit for a CronJob, and leaves room for our suffixes. */}}
{{- define "buffer-keeper.name" -}}
{{- ternary .Release.Name (printf "%s-buffer-keeper" .Release.Name) (contains "buffer-keeper" .Release.Name) | trunc 52 | trimAll "-." -}}
{{- end }}

{{/* Cluster-wide objects carry the namespace, so that a dry run can stand beside a keeper. */}}
{{- define "buffer-keeper.clusterName" -}}
{{ include "buffer-keeper.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "buffer-keeper.labels" -}}
app.kubernetes.io/name: buffer-keeper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{/* The component tells the keeper's pods from the hook's. */}}
{{- define "buffer-keeper.selector" -}}
app.kubernetes.io/name: buffer-keeper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: keeper
{{- end }}

{{/* A map with its values as strings: --set and plain YAML turn "true" and "1" into other types. */}}
{{- define "buffer-keeper.strings" -}}
{{- $strings := dict -}}
{{- range $key, $value := . -}}
{{- $_ := set $strings $key (ternary $value (toJson $value) (kindIs "string" $value)) -}}
{{- end -}}
{{- toYaml $strings -}}
{{- end }}

{{/* "true" if the policy turns refill on anywhere, in any spelling that the keeper takes. */}}
{{- define "buffer-keeper.usesRefill" -}}
{{- $policy := .Values.policy | default dict -}}
{{- $uses := false -}}
{{- range append ($policy.groups | default list) $policy.defaults | compact -}}
{{- if has (toString .refill | lower) (list "true" "yes" "on") }}{{ $uses = true }}{{ end -}}
{{- end -}}
{{- if $uses }}true{{ end -}}
{{- end }}

{{/* "true" if a slot points to another object, in the defaults, a group or a schedule of either. */}}
{{- define "buffer-keeper.usesReferences" -}}
{{- $policy := .Values.policy | default dict -}}
{{- $uses := false -}}
{{- range $settings := append ($policy.groups | default list) $policy.defaults | compact -}}
{{- range $targets := append ($settings.schedules | default list) $settings | compact -}}
{{- range $targets.slots | default list | compact -}}
{{- if or .podTemplateRef .scalableRef }}{{ $uses = true }}{{ end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if $uses }}true{{ end -}}
{{- end }}

{{/* "true" if the keeper elects a leader. A dry run must not take the Lease from one that writes. */}}
{{- define "buffer-keeper.elects" -}}
{{- if and (eq .Values.kind "Deployment") (not .Values.dryRun) }}true{{ end -}}
{{- end }}

{{/* Rights, probes and the hook follow from values, so these flags may not be set around them. */}}
{{- define "buffer-keeper.checkExtraArgs" -}}
{{- $owned := dict
  "--dry-run" "set dryRun"
  "--feature-gates" "set featureGates"
  "--interval" "set interval, or kind: CronJob"
  "--metrics-bind-address" "set metrics.port"
  "--policy-config-file" "set policy"
  "--namespace" "install into that namespace"
  "-n" "install into that namespace"
  "--leader-elect" "a Deployment elects a leader unless dryRun is set"
  "--leader-elect-resource-name" "the rights cover only the Lease buffer-keeper"
  "--leader-elect-resource-namespace" "the rights cover only the release's namespace"
-}}
{{- range .Values.extraArgs -}}
{{- /* The keeper takes --dry_run for --dry-run, and -nNAME for -n NAME. */ -}}
{{- $flag := regexFind "^(--[^=]*|-.)" . | replace "_" "-" -}}
{{- with get $owned $flag }}{{ fail (printf "extraArgs may not hold %s: %s" $flag .) }}{{ end -}}
{{- end -}}
{{- end }}
