# The rig's own checks. Those for a team's firmware are in host/workflows.
name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container: debian:12  # .ci/run installs Debian's packages
    timeout-minutes: 45
    steps:
      - name: Install what the checkout needs
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          generate-run-shell: false
      - name: Lint, all tests, and the smoke tier from a wheel
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run

  # One command to a step: PowerShell heeds only the last one's exit status.
  laptop:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, macos-15-intel]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      # The runner has compilers, and a field engineer has none. esptool comes as source, in plain Python.
      - name: Install from wheels
        run: python -m pip install --only-binary ":all:" --no-binary esptool -c constraints.txt -e ".[dev]"
      - name: Check types against this system's library
        run: python -m mypy rig firmware_bridge
      - name: Portable tests
        run: python -m pytest -q "@tests/portable.txt"
      - name: Smoke tier, against the baseline that Linux made
        run: rig run --out out
      - uses: actions/upload-artifact@v6
        if: failure()
        with:
          name: report-${{ matrix.os }}-${{ matrix.python }}
          path: out
