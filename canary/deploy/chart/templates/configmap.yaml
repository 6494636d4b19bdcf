{{- if not .Values.app }}{{ fail "Set 'app' to the app config that is stable." }}{{ end }}
{{- if .Values.canary.store }}{{ fail "Put the store's URL in the Secret, as PITBIRD_STORE." }}{{ end }}
{{- $own := dict "stable" "app.yaml" "listen" "0.0.0.0:8080" "admin_listen" "0.0.0.0:8081" }}
{{- $_ := set $own "drain" (printf "%vs" .Values.drainSeconds) }}
{{- $defaults := dict "name" .Release.Name "store_env" "PITBIRD_STORE" }}
{{- if not .Values.canary.allow_anonymous }}{{ $_ := set $defaults "client_keys_env" "PITBIRD_CLIENT_KEYS" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "pitbird.name" . }}
  labels: {{- include "pitbird.labels" . | nindent 4 }}
data:
  canary.yaml: {{ merge $own (deepCopy .Values.canary) $defaults | toPrettyJson | quote }}
  app.yaml: {{ .Values.app | toPrettyJson | quote }}
  {{- range $name, $content := .Values.files }}
  {{ $name | quote }}: {{ kindIs "string" $content | ternary $content (toPrettyJson $content) | quote }}
  {{- end }}
