apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "pitbird.name" . }}
  labels: {{- include "pitbird.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "pitbird.selector" . | nindent 6 }}
