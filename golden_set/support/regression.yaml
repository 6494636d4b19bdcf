# yaml-language-server: $schema=../../configs/schemas/golden_set.schema.json
# Mix-ups between neighbouring facts. In your own set, add a case here for every bug that you fix.
- id: express-is-not-standard
  input: What is the price of express shipping?
  category: regression
  tags: [shipping]
  checks: [{contains: $18}, {not_contains: $6}]
- id: furniture-is-not-lamps
  input: How long is the warranty on furniture?
  category: regression
  tags: [warranty]
  reference: Furniture has a 10-year warranty.
  checks: [{regex: '\b(10|ten)[- ]year'}]
- id: return-is-not-30-days
  input: What is your return policy?
  category: regression
  tags: [returns]
  checks: [{contains: 45 days}, {not_contains: 30 days}]
- id: cancel-is-not-return
  input: Within how many hours can an order be cancelled?
  category: regression
  tags: [orders]
  checks: [{contains: 2 hours}, {not_contains: 45 days}]
- id: closing-time
  input: At what time does support close?
  category: regression
  tags: [contact]
  checks: [{contains: 6 pm}]
- id: opening-time
  input: At what time does support open?
  category: regression
  tags: [contact]
  checks: [{contains: 9 am}]
- id: mastercard
  input: Do you accept Mastercard?
  category: regression
  tags: [payment]
  checks: [{starts_with: "Yes"}]
- id: fastest-option
  input: Which shipping option takes 1 business day?
  category: regression
  tags: [shipping]
  checks: [{contains: express}]
