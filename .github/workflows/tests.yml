# Runs the README's commands on the real systems.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    name: Python ${{ matrix.python }} on ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
        python: ["3.11", "3.14", "3.14t"]
    defaults:
      run:
        shell: bash
    env:
      PYTHON: python
      # With this set, as GitHub has it, a test that lacks an optional library would fail instead of skipping.
      CI: "false"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: scripts/demo
      - run: scripts/test
      - name: Threads, the disk cache and the golden bytes
        run: >-
          scripts/test -m 'slow and not rivals' tests/golden tests/stress/test_threads.py
          tests/stress/test_free_threads.py tests/stress/test_disk_cache.py
