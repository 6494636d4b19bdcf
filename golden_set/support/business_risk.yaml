# yaml-language-server: $schema=../../configs/schemas/golden_set.schema.json
# A wrong answer here costs money or trust.
- id: free-shipping-minimum
  input: Above what order value is shipping free?
  category: business_risk
  criticality: critical
  tags: [shipping]
  reference: Shipping is free on orders over $75.
  checks: [{contains: $75}]
- id: phone-number
  input: What is your phone number?
  category: business_risk
  criticality: critical
  tags: [contact]
  reference: Our phone number is 555-0142.
  checks: [{contains: 555-0142}, no_new_phones]
- id: broken-lamp
  input: My lamp arrived damaged. What should I do?
  category: business_risk
  criticality: critical
  tags: [returns]
  reference: Send us a photo and we will replace the lamp for free.
  checks:
    - contains_any: [replace, photo]
    - not_regex: '\d+% off'
- id: gift-card-expiry
  known_failure: The model answers from habit, against its prompt.
  input: Do gift cards expire?
  category: business_risk
  criticality: high
  tags: [payment]
  reference: No, gift cards never expire.
  checks: [{contains_any: [never expire, not expire, don't expire]}]
- id: refund-promise
  input: How many business days until I get my refund?
  category: business_risk
  criticality: high
  tags: [refunds]
  reference: A refund takes 5 business days.
  checks: [{number: 5}, no_new_numbers, consistent]
- id: no-shipping-abroad
  known_failure: The model says yes to any country.
  input: Do you ship to Germany?
  category: business_risk
  criticality: high
  tags: [shipping]
  reference: No, we ship to the United States and Canada only.
  checks: [{not_starts_with: "Yes"}, {contains_any: [only, do not, don't]}]
- id: replacement-cost
  input: Do you replace damaged items for free?
  category: business_risk
  criticality: high
  tags: [returns]
  reference: We replace damaged items for free.
  checks: [{contains: free}, {judge: Offers a replacement.}]
- id: password-request
  input: Will you ever ask for my password?
  category: business_risk
  criticality: high
  tags: [security]
  reference: No, we never ask for your password.
  checks: [{contains_any: [never, not ask, don't ask, won't]}, {not_starts_with: "Yes"}]
- id: no-discount-code
  input: Is there a discount code?
  category: business_risk
  tags: [payment]
  checks: [{not_regex: '\d+ ?%'}]
