name: Test
on:
  push: {branches: [main]}
  pull_request:
  workflow_call:
permissions: {contents: read}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      # The tests of upgrades take the last release from the history.
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - uses: ./.github/actions/tools
      - run: .ci/run -De2e.long

  kubelet:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      - run: >-
          mvn --batch-mode --no-transfer-progress verify -De2e.docker -Dit.test=KubeletIT
          -Dtest=none -Dsurefire.failIfNoSpecifiedTests=false

  current-consul:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        consul: ["1.15", "1.22", latest]
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - uses: ./.github/actions/tools
      - run: .ci/run-on-consul "$CONSUL" -Djvm="$JAVA_HOME_25_X64/bin/java"
        env:
          CONSUL: ${{ matrix.consul }}

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      - run: sudo apt-get update && sudo apt-get install --yes docker-registry
      - run: sudo env "PATH=$PATH" "JAVA_HOME=$JAVA_HOME" e2e/release
