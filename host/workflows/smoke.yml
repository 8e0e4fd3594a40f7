# Each pull request, and each merge: build the firmware, and run the smoke tier over loopback.
# Copy to .github/workflows/ of the product's repository. Register no bench's runner there.
name: Smoke
on:
  pull_request:
  push:
    branches: [main]  # a pull request can read the caches of its base branch, and of no other
permissions:
  contents: read
env:
  FIRMWARE: firmware_bridge/device/cores3  # the ESP-IDF project

jobs:
  firmware:
    runs-on: ubuntu-latest
    container: espressif/idf:v5.5.5  # name the patch: the tag v5.5 stays at 5.5.0
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0  # the firmware's version comes from `git describe`, which needs the tags
      - name: Build the firmware
        shell: bash
        run: |
          # The checkout is not the container user's, so git would refuse it, and the version would be "1".
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          # shellcheck disable=SC1091
          . "$IDF_PATH/export.sh"
          idf.py -C "$FIRMWARE" -B "$PWD/build" build
      - uses: actions/upload-artifact@v6
        with:
          name: firmware
          path: |
            build/**/*.bin
            build/flasher_args.json

  loopback:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/cache@v5
        with:
          path: ~/.cache/cores3-rig
          key: rig-${{ github.sha }}  # a cache is never written twice, and each build has new captures
          restore-keys: rig-
      - run: make setup
      # It builds and tests the DSP that gates.yaml names with under_test.
      - name: Smoke tier
        id: rig
        run: |
          code=0
          .venv/bin/rig run --fail-fast --out out || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v6
        with:
          name: report
          path: |
            out/report.html
            out/report.md
            out/junit.xml
      - name: Could not measure (the rig or bench is at fault)
        if: steps.rig.outputs.code != '0' && steps.rig.outputs.code != '1'
        run: |
          echo "::error title=Could not measure::This says nothing about the firmware. The summary gives the cause."
          exit 2
      - name: The firmware is worse or has changed
        if: steps.rig.outputs.code == '1'
        run: |
          echo "::error title=The firmware is worse or has changed::The summary says which, and gives the command that reproduces it or accepts it."
          exit 1
