name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The oldest Node that the command line supports. The tests install Node 24 for the Lambda functions.
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          cache: npm
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Cache the test servers
        uses: actions/cache@v4
        with:
          path: ~/.cache/karpwatch
          key: servers-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('test/support/servers/install.ts') }}
      - run: .ci/run
