# yaml-language-server: $schema=schemas/app.schema.json
# The support assistant as it is released today.
provider: transformers
model: HuggingFaceTB/SmolLM2-360M-Instruct
system_prompt_file: prompts/support.md
params: {temperature: 0, max_tokens: 64}
