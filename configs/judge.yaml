# yaml-language-server: $schema=schemas/app.schema.json
# A judge small enough for the demo, and good for plain criteria only. Use a stronger one, and calibrate it.
provider: transformers
model: google/flan-t5-base
