# actionlint accepts this file, but it has never run on GitHub.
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
  gates:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install micromamba, which fetches PostgreSQL and Temporal
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      # The runner is not root, so .ci/run installs no system package. Ubuntu's AppArmor also denies
      # bubblewrap its user namespace, and the tests of that backend would be skipped unnoticed.
      - name: Install bubblewrap and let it start
        run: |
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap fish
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / true
      - name: Keep the embedded model between runs
        uses: actions/cache@v5
        with:
          path: ~/.cache/seatrial/models
          key: model-${{ hashFiles('src/seatrial/models/local/**.py') }}
          restore-keys: model-
      - run: .ci/run
