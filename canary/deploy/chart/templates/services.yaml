{{- range $port, $number := dict "traffic" 8080 "admin" 8081 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "pitbird.name" $ }}{{ if eq $port "admin" }}-admin{{ end }}
  labels: {{- include "pitbird.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $port }}
spec:
  selector: {{- include "pitbird.selector" $ | nindent 4 }}
  ports:
    - {name: {{ $port }}, port: {{ $number }}, targetPort: {{ $port }}}
{{- end }}
