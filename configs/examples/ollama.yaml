# yaml-language-server: $schema=../schemas/app.schema.json
# Any OpenAI-compatible server. A hosted one also needs api_key_env.
provider: openai
model: llama3.1
base_url: http://127.0.0.1:11434/v1
system_prompt_file: ../prompts/support.md
params: {temperature: 0.2, max_tokens: 256}
