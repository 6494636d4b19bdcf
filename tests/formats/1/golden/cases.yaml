- id: refund
  input: Can I get a refund?
  category: business_risk
  criticality: critical
  tags:
  - returns
  reference: Within 30 days.
  checks:
  - contains: 30 days
  - judge: Is polite.
    weight: 2
- id: json
  messages:
  - role: user
    content: Answer in JSON.
  known_failure: It answers in prose.
  checks:
  - is_json
