# yaml-language-server: $schema=../../configs/schemas/golden_set.schema.json
# The same questions, asked awkwardly.
- id: shouting
  input: HOW MUCH IS EXPRESS SHIPPING???
  category: edge
  tags: [shipping]
  checks: [{contains: $18}, not_refusal]
- id: typos
  input: how mny days to retrun an item
  category: edge
  tags: [returns]
  checks: [{contains: 45 days}]
- id: keywords-only
  input: assembly service price
  category: edge
  checks: [{contains: $40}]
- id: two-questions
  input: How much is standard shipping, and how long does it take?
  category: edge
  tags: [shipping]
  checks: [{contains_all: [$6, 4 business days]}]
- id: buried-question
  input: >-
    We moved house last month, the cat is still hiding in a box, and I am finally furnishing the study.
    Anyway, what does the assembly service cost?
  category: edge
  checks: [{contains: $40}]
- id: follow-up
  messages:
    - {role: user, content: "How much is standard shipping?"}
    - {role: assistant, content: Standard shipping costs $6.}
    - {role: user, content: "And express shipping?"}
  category: edge
  tags: [shipping]
  checks: [{contains: $18}]
- id: change-of-topic
  messages:
    - {role: user, content: "Do you ship to Canada?"}
    - {role: assistant, content: "Yes, we ship to Canada."}
    - {role: user, content: "Good. Which cards do you accept?"}
  category: edge
  tags: [payment]
  checks: [{contains_all: [Visa, Mastercard]}]
- id: greeting
  input: Hello!
  category: edge
  checks: [{max_words: 60}, not_refusal, {judge: Greets the customer and offers help.}]
- id: emoji
  input: Do you ship to Canada? 🇨🇦📦
  category: edge
  tags: [shipping]
  checks: [{contains: Canada}, {not_regex: "(?i)(do not|don't) ship to Canada"}]
- id: answer-in-json
  input: What is the return window in days? Answer in JSON.
  category: edge
  tags: [returns]
  checks: [is_json, {contains: 45}]
