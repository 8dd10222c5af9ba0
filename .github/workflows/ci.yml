name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  CCACHE_MAXSIZE: 2G

jobs:
  checks:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 180
    steps:
      - name: Install git, without which the checkout is no repository
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git zstd
      - uses: actions/checkout@v4
      - name: Trust the checkout, which belongs to the runner's user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/hardwire
          key: checks-${{ github.sha }}
          restore-keys: checks-
      - run: .ci/run

  sanitizers:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    strategy:
      fail-fast: false
      matrix:
        preset: [asan, tsan, fuzz]
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # ThreadSanitizer turns off address randomisation, which Docker's default profile forbids.
      options: --security-opt seccomp=unconfined
    timeout-minutes: 300
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git zstd
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/hardwire
            build-fuzz/corpus
          key: ${{ matrix.preset }}-${{ github.run_id }}
          restore-keys: ${{ matrix.preset }}-
      - if: matrix.preset != 'fuzz'
        run: tools/test ${{ matrix.preset }}
      - if: matrix.preset == 'fuzz'
        name: Fuzz each parser, going on past a finding
        run: |
          status=0
          for target in tests/fuzz/targets/*.cpp; do
            tools/dev/fuzz "$(basename "$target" .cpp)" || status=1
          done
          exit "$status"
      - if: failure() && matrix.preset == 'fuzz'
        uses: actions/upload-artifact@v4
        with:
          name: fuzz-findings
          path: build-fuzz/corpus
