# Each night: the full tier, uncached, on the bench.
# Copy to .github/workflows/ of a PRIVATE repository that only the bench's keepers can read, and register the
# bench's runner there alone. A pull request brings its own workflow file, so whoever can open one where the
# runner is registered can run code on the bench, and read the restricted recordings. See docs/ci.md.
name: Nightly
on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
permissions:
  contents: read
env:
  PRODUCT: your-org/your-firmware  # the repository with the firmware and the suite
  BRANCH: main  # its protected branch. The bench runs no commit that is not on it
  FIRMWARE: firmware_bridge/device/cores3  # the ESP-IDF project

jobs:
  firmware:
    runs-on: ubuntu-latest
    container: espressif/idf:v5.5.5  # name the patch: the tag v5.5 stays at 5.5.0
    defaults:
      run:
        shell: bash
    outputs:
      commit: ${{ steps.check.outputs.commit }}
    steps:
      - uses: actions/checkout@v6
        with:
          repository: ${{ env.PRODUCT }}
          ref: refs/heads/${{ env.BRANCH }}
          token: ${{ secrets.PRODUCT_TOKEN }}  # may read that repository's contents, and nothing else
          persist-credentials: false
          fetch-depth: 0  # the firmware's version comes from `git describe`, which needs the tags
      - name: Check the repository and the commit
        id: check
        env:
          PRIVATE: ${{ github.event.repository.private }}
        run: |
          if [ "$PRIVATE" != true ] || [ "${GITHUB_REPOSITORY,,}" = "${PRODUCT,,}" ]; then
            echo "::error::The bench's workflows and runner belong in a private repository of their own."
            exit 2
          fi
          # The checkout is not the container user's, so git would refuse it, and the version would be "1".
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          if ! git merge-base --is-ancestor HEAD "refs/remotes/origin/$BRANCH"; then
            echo "::error::This commit is not on $BRANCH, so the bench does not run it."
            exit 2
          fi
          echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"
      - name: Build the firmware
        run: |
          # shellcheck disable=SC1091
          . "$IDF_PATH/export.sh"
          build() {
            idf.py -C "$FIRMWARE" -B "$PWD/build/$1" -D SDKCONFIG="$PWD/build/$1/sdkconfig" -D SDKCONFIG_DEFAULTS="$2" build
          }
          build bench "sdkconfig.defaults;sdkconfig.bench"
      - uses: actions/upload-artifact@v6
        with:
          name: firmware
          path: |
            build/**/*.bin
            build/**/flasher_args.json

  bench:  # one job for both paths, since a second job's checkout would erase the first one's results
    needs: firmware
    runs-on: [self-hosted, linux]  # add the label of the bench's runner
    timeout-minutes: 360
    # Give each bench one runner, and its jobs wait their turn. In a concurrency group, a newly queued job
    # would cancel the one that waits.
    # The checkout erases all that git ignores. So the runner's own environment sets RIG_BENCH and RIG_HISTORY,
    # and restricted fixtures are kept in RIG_RESTRICTED.
    steps:
      - uses: actions/checkout@v6
        with:
          repository: ${{ env.PRODUCT }}
          ref: ${{ needs.firmware.outputs.commit }}
          token: ${{ secrets.PRODUCT_TOKEN }}
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: firmware
          path: build
      - run: make setup
      - name: Flash, self-test and run the full tier
        id: rig
        run: |
          export PATH="$PWD/.venv/bin:$PATH"
          export RIG_RESTRICTED="${RIG_RESTRICTED:-$HOME/rig-restricted/$PRODUCT}"
          code=0
          if rig flash build/bench; then
            for path in inject acoustic; do
              # Exit 1 stands, whatever the other path gives.
              rig doctor --path "$path" && rig run --tier full --no-cache --path "$path" --out "out/$path" ||
                code=$((code == 1 ? 1 : $?))
            done
          else
            code=$?
          fi
          echo "code=$code" >> "$GITHUB_OUTPUT"
      # The other files of a run hold the audio and words of restricted fixtures, so they stay on the bench,
      # until its next job.
      - uses: actions/upload-artifact@v6
        with:
          name: reports
          path: |
            out/*/report.md
            out/*/junit.xml
      - name: Could not measure (the rig or bench is at fault)
        if: steps.rig.outputs.code != '0' && steps.rig.outputs.code != '1'
        run: |
          echo "::error title=Could not measure::This says nothing about the firmware. The summary or the log gives the cause."
          exit 2
      - name: The firmware is worse or has changed
        if: steps.rig.outputs.code == '1'
        run: |
          echo "::error title=The firmware is worse or has changed::The summary names the gate. If no run began, see the log."
          exit 1
