# The README's test command on each system. .ci/run is the fuller check, on Debian.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    name: ${{ matrix.system }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.x"]
        include:
          - { system: ubuntu-latest, backend: Vulkan }
          - { system: macos-latest, backend: Metal }
          - { system: windows-latest, backend: D3D12 }
    env:
      WGRT_DEVICE: ${{ matrix.backend }}
      # tests/test_devices.py fails unless the adapter's description matches this.
      WGRT_TEST_ADAPTER: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
          cache: pip
      - if: runner.os == 'Linux'
        run: sh scripts/ensure-driver.sh
      - run: python -m pip install ".[dev]"
      - run: python -m wgrt devices
      - run: python -m pytest -n auto -ra
