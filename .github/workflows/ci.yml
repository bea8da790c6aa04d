# Gives .ci/run the machine that it asks for. The checks themselves are all in that script.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      # Root on Debian, with the oldest Rust that Cargo.toml allows.
      image: rust:1.95-bookworm
      # The tests and the agents' sandboxes make namespaces.
      options: --privileged
    steps:
      - uses: actions/checkout@v5
        with:
          # Cargo cannot install from a shallow clone's URL.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Prepare
        run: |
          git config --global --add safe.directory '*'
          rustup component add clippy rustfmt
          apt-get update -qq
          apt-get install -qq --no-install-recommends python3-venv
      - run: .ci/run
