# Gates the app against the stable that is serving, so that small drops cannot add up over many pull requests. Then it
# starts a rollout and waits. It needs the variable PITBIRD_ADMIN_URL, the secret PITBIRD_ADMIN_TOKEN, and a runner
# that reaches the canary's admin port. To release on every merge, add `push` to the triggers.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: pitbird-release

jobs:
  release:
    name: Release
    runs-on: << "ubuntu-latest" if hosted else "[self-hosted, gpu]" >>
    timeout-minutes: << 360 if hosted else 1560 >>
    environment: production
    permissions:
      contents: read
    env:
      PITBIRD_ADMIN_URL: ${{ vars.PITBIRD_ADMIN_URL }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          repository: << repository >>
          ref: "<< commit >>"
          path: .pitbird/source
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.12"
      - name: Install Pitbird
        run: pip install --quiet -c .pitbird/source/constraints.txt './.pitbird/source<< "[" ~ extras ~ "]" if extras >>'
      - name: Fetch the stable that is serving
        env:
          PITBIRD_ADMIN_TOKEN: ${{ secrets.PITBIRD_ADMIN_TOKEN }}
        run: pitbird canary export --stable --out configs/serving.json
      - name: Gate
{% if key or extras %}
        env:
          << key or "HF_TOKEN" >>: ${{ secrets.<< key or "HF_TOKEN" >> }}
{% endif %}
        run: |
          trap 'cat .pitbird/release/report.md >>"$GITHUB_STEP_SUMMARY" || true' EXIT
          pitbird gate run --baseline configs/serving.json --out .pitbird/release
      - name: Roll out
        env:
          PITBIRD_ADMIN_TOKEN: ${{ secrets.PITBIRD_ADMIN_TOKEN }}
        run: |
          rollout=$(pitbird canary start configs/app.yaml --gate .pitbird/release/run.json)
          pitbird canary wait --rollout "$rollout"
