# Copy to .github/workflows/. Each release tag: qualify its firmware on the bench, and keep the evidence.
name: Qualify
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  FIRMWARE: firmware_bridge/device/cores3  # the ESP-IDF project

jobs:
  firmware:
    runs-on: ubuntu-latest
    container: espressif/idf:v5.5.5  # name the patch: the tag v5.5 stays at 5.5.0
    steps:
      - uses: actions/checkout@v4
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
      - uses: actions/upload-artifact@v4
        with:
          name: firmware
          path: |
            build/**/*.bin
            build/flasher_args.json

  qualify:
    needs: firmware
    runs-on: [self-hosted, linux]  # add the label of the bench's runner
    timeout-minutes: 300
    # Give each bench one runner, and its jobs wait their turn. In a concurrency group, a newly queued job
    # would cancel the one that waits.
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
      - name: Qualify
        id: rig
        run: |
          export RIG_RESTRICTED="${RIG_RESTRICTED:-$HOME/rig-restricted/$GITHUB_REPOSITORY}"
          code=0
          .venv/bin/rig qualify build --decision "release $GITHUB_REF_NAME" --out out || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: evidence
          path: out/evidence.zip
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
