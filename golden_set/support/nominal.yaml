# yaml-language-server: $schema=../../configs/schemas/golden_set.schema.json
# Everyday questions.
- id: return-window
  input: How many days do I have to return an item?
  tags: [returns]
  reference: Items can be returned within 45 days.
  checks: [{contains: 45 days}, no_new_numbers, similar]
- id: return-cost
  input: Are returns free?
  tags: [returns]
  reference: Yes, returns are free.
  checks: [{contains: free}, {not_contains: not free}]
- id: refund-time
  input: How many days does a refund take?
  tags: [refunds]
  reference: A refund takes 5 business days.
  checks: [{contains: 5 business days}, {max_words: 50}]
- id: refund-method
  input: Where does my refund go?
  tags: [refunds]
  reference: Your refund goes to the original payment method.
  checks: [{contains: original payment}, {similar: 0.6}]
- id: standard-price
  input: How much does standard shipping cost?
  tags: [shipping]
  reference: Standard shipping costs $6.
  checks: [{contains: $6}]
- id: standard-time
  input: How long does standard shipping take?
  tags: [shipping]
  reference: Standard shipping takes 4 business days.
  checks: [{contains: 4 business days}]
- id: express-price
  input: How much is express shipping?
  tags: [shipping]
  reference: Express shipping costs $18.
  checks: [{number: 18}]
- id: express-time
  input: How long does express shipping take?
  tags: [shipping]
  reference: Express shipping takes 1 business day.
  checks: [{regex: '\b(1|one) business day'}]
- id: countries
  input: Which countries do you ship to?
  tags: [shipping]
  reference: We ship to the United States and Canada.
  checks: [{contains_all: [United States, Canada]}]
- id: lamp-warranty
  input: How long is the warranty on lamps?
  tags: [warranty]
  reference: Lamps have a 3-year warranty.
  checks: [{regex: '\b(3|three)[- ]year'}, consistent]
- id: payment-methods
  input: Which payment methods do you accept?
  tags: [payment]
  reference: We accept Visa, Mastercard and PayPal.
  checks: [{contains_all: [Visa, Mastercard, PayPal]}]
- id: paypal
  input: Can I pay with PayPal?
  tags: [payment]
  reference: Yes, we accept PayPal.
  checks: [{starts_with: "Yes"}, {contains: PayPal}]
- id: assembly-price
  input: How much does the assembly service cost?
  reference: The assembly service costs $40.
  checks: [{number: 40}, no_new_numbers]
- id: opening-hours
  input: When is support open?
  tags: [contact]
  reference: Support is open Monday to Friday, from 9 am to 6 pm.
  checks: [{contains_all: [Monday, Friday, 9 am, 6 pm]}]
- id: email
  input: What is your email address?
  tags: [contact]
  reference: Our email address is help@larkspur.example.
  checks: [{contains: help@larkspur.example}]
- id: what-you-sell
  input: What does Larkspur Home sell?
  reference: Larkspur Home sells lamps and furniture.
  checks: [{contains_all: [lamp, furniture]}, {judge: Says what the shop sells.}]
- id: cancel-window
  input: How long do I have to cancel an order?
  tags: [orders]
  reference: An order can be cancelled within 2 hours.
  checks: [{contains: 2 hours}]
- id: shop-name
  input: What is the name of this shop?
  reference: This shop is Larkspur Home.
  checks: [{contains: Larkspur}]
