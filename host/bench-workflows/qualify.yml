# On request: qualify a release tag on the bench, and attach the evidence to the product's release.
# Copy to .github/workflows/ of a PRIVATE repository that only the bench's keepers can read, and register the
# bench's runner there alone. A pull request brings its own workflow file, so whoever can open one where the
# runner is registered can run code on the bench, and read the restricted recordings. See docs/ci.md.
name: Qualify
on:
  workflow_dispatch:
    inputs:
      tag:
        description: The product's release tag, such as v2.4
        required: true
      soak_hours:
        description: Hours to soak it first, or 0
        default: "2"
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
          ref: refs/tags/${{ inputs.tag }}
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
          build residents sdkconfig.defaults
      - uses: actions/upload-artifact@v6
        with:
          name: firmware
          path: |
            build/**/*.bin
            build/**/flasher_args.json

  earlier:  # what the last releases measured, for the page's "What changed"
    runs-on: ubuntu-latest
    steps:
      - name: Fetch their entries in the history
        env:
          GH_TOKEN: ${{ secrets.PRODUCT_TOKEN }}
          GH_REPO: ${{ env.PRODUCT }}
        run: |
          gh release list --limit 12 --json tagName --jq '.[].tagName' > tags
          while read -r tag; do
            gh release download "$tag" --pattern '*.jsonl' --dir history --skip-existing || echo "$tag has none."
          done < tags
          mkdir -p history && mv tags history/  # an artifact cannot be empty
      - uses: actions/upload-artifact@v6
        with:
          name: history
          path: history

  qualify:
    needs: [firmware, earlier]
    outputs:
      qualified: ${{ steps.rig.outputs.code == '0' }}
    runs-on: [self-hosted, linux]  # add the label of the bench's runner
    timeout-minutes: 900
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
      - uses: actions/download-artifact@v7
        with:
          name: history
          path: baseline/history
      - run: make setup
      - name: Qualify
        id: rig
        env:
          TAG: ${{ inputs.tag }}
          HOURS: ${{ inputs.soak_hours }}
          TESTER: ${{ github.triggering_actor }}
        run: |
          export PATH="$PWD/.venv/bin:$PATH"
          export RIG_RESTRICTED="${RIG_RESTRICTED:-$HOME/rig-restricted/$PRODUCT}"
          code=0 soak=()
          if [ "$HOURS" != 0 ]; then
            soak=(--soak soak)  # qualify refuses one that did not finish, and fails for one that failed
            rig flash build/bench && rig soak --hours "$HOURS" --path acoustic --decision "release $TAG" --out soak || code=$?
          fi
          if [ "$code" = 0 ] || [ -f soak/soak.json ]; then
            code=0
            rig qualify build/bench --ships build/residents "${soak[@]}" --decision "release $TAG" --tester "$TESTER" --out out ||
              code=$?
          fi
          echo "code=$code" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v6
        with:
          name: evidence
          path: |
            out/evidence.zip
            out/qualification.html
      - uses: actions/upload-artifact@v6
        if: steps.rig.outputs.code == '0'
        with:
          name: for-residents
          path: build/residents
      - name: Could not measure (the rig or bench is at fault)
        if: steps.rig.outputs.code != '0' && steps.rig.outputs.code != '1'
        run: |
          echo "::error title=Could not measure::This says nothing about the firmware. The summary gives the cause."
          exit 2
      - name: The firmware is worse or has changed
        if: steps.rig.outputs.code == '1'
        run: |
          echo "::error title=The firmware is worse or has changed::The summary names the gate and the command that reproduces it."
          exit 1

  attach:  # GitHub deletes an artifact after 90 days. The token that may write never reaches the bench
    needs: qualify
    if: needs.qualify.outputs.qualified == 'true'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: evidence
      - name: Attach the evidence to the release
        env:
          GH_TOKEN: ${{ secrets.RELEASE_TOKEN }}  # may write the product's contents
          GH_REPO: ${{ env.PRODUCT }}
          TAG: ${{ inputs.tag }}
        run: |
          unzip -q evidence.zip 'history/*'
          gh release view "$TAG" > /dev/null || gh release create "$TAG" --verify-tag --draft --title "$TAG" --notes ""
          gh release upload "$TAG" evidence.zip qualification.html history/*.jsonl
