stable: app.yaml
interval: 10s
steps:
- weight: 50
  min_duration: 1h
metrics:
  errors:
    margin: 0.2
store: ../canary.db
store_text: true
allow:
- new.yaml
