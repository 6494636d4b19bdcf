# yaml-language-server: $schema=schemas/app.schema.json
# The same assistant after an edit that makes the prompt friendlier, and loses four facts.
provider: transformers
model: HuggingFaceTB/SmolLM2-360M-Instruct
system_prompt_file: prompts/support_friendlier.md
params: {temperature: 0, max_tokens: 64}
