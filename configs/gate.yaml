# yaml-language-server: $schema=schemas/gate.schema.json
app: app.yaml
golden_set: [../golden_set/support]
thresholds:
  min_pass_rate: 0.9
  max_drop: 0.03
  min_score: {critical: 0.8}
  slices:
    "category:business_risk": {max_drop: 0}
