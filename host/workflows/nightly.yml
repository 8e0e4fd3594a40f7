# Copy to .github/workflows/. Each night: the full tier, uncached, on the bench.
# No pull request starts it, so the bench never runs a fork's code. Limit the runner's group to these workflows too.
name: Nightly
on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
permissions:
  contents: read
env:
  FIRMWARE: firmware_bridge/device/cores3  # the ESP-IDF project

jobs:
  firmware:
    runs-on: ubuntu-latest
    container: espressif/idf:v5.5
    steps:
      - uses: actions/checkout@v4
      - name: Build the firmware
        shell: bash
        run: |
          # shellcheck disable=SC1091
          . "$IDF_PATH/export.sh"
          idf.py -C "$FIRMWARE" -B "$PWD/build" build
      - uses: actions/upload-artifact@v4
        with:
          name: firmware
          path: |
            build/**/*.bin
            build/flasher_args.json

  bench:
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        path: [inject, acoustic]
    needs: firmware
    runs-on: [self-hosted, linux]  # add the label of the bench's runner
    timeout-minutes: 180
    concurrency: bench
    # The checkout erases all that git ignores. So the runner's own environment sets RIG_BENCH and RIG_HISTORY,
    # and restricted fixtures are kept in RIG_RESTRICTED.
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: firmware
          path: build
      - run: make setup
      - name: Flash, self-test and run the full tier
        id: rig
        env:
          RIG_PATH: ${{ matrix.path }}
        run: |
          export PATH="$PWD/.venv/bin:$PATH"
          export RIG_RESTRICTED="${RIG_RESTRICTED:-$HOME/rig-restricted/$GITHUB_REPOSITORY}"
          code=0
          rig flash build && rig doctor --path "$RIG_PATH" &&
            rig run --tier full --no-cache --path "$RIG_PATH" --out out || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
      # The other files of a run hold the audio and words of restricted fixtures, so they stay on the bench.
      - uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.path }}
          path: |
            out/report.md
            out/junit.xml
      - name: Could not measure (the rig or bench is at fault)
        if: steps.rig.outputs.code != '0' && steps.rig.outputs.code != '1'
        run: |
          echo "::error title=Could not measure::This says nothing about the firmware. The summary gives the cause."
          exit 2
      - name: The firmware hears worse
        if: steps.rig.outputs.code == '1'
        run: |
          echo "::error title=The firmware hears worse::The summary names the gate and the command that reproduces it."
          exit 1
