{{- define "pitbird.name" -}}
{{ .Release.Name | trunc 57 | trimSuffix "-" }}
{{- end }}

{{- define "pitbird.selector" -}}
app.kubernetes.io/name: pitbird
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pitbird.labels" -}}
{{ include "pitbird.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
