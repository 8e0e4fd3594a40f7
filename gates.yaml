# The starter suite's gates. docs/gates.md describes each kind.
# These hold too, though they are not listed: device, help_phrase, false_help, quorum, frame_time and heap.
format: 1

# Your DSP, which every loopback run then tests. Without it, the audio goes through no processing.
# under_test: {build: make device, device: build/rig-device}

# What the residents speak. A fixture may have its own. The recogniser follows from these.
language: en

quorum: {runs: 5, need: 4, help_runs: 10}

downstream:
  rules: intents.yaml

gates:
  - name: signal
    kind: signal
    severity: block
    why: WER alone passes firmware that has lost 30 dB of gain or 3% of its frames.

  - name: hearing
    kind: hearing
    severity: block
    why: The recogniser grows unsure of a word well before it gets the word wrong.

  - name: margin
    kind: margin
    scenes: [quiet, television, day_room]
    tolerance_db: 1
    severity: block
    why: A loss shows first in the quiet call, from across the room, with the television on.

  - name: wer_change
    kind: relative
    tolerance: 1%
    severity: block
    why: A release must hear no worse than the last one.

  - name: wer_change_hard_rooms
    kind: relative
    slices: [tv, two_talkers, whistle]
    tolerance: 3%
    severity: block
    why: The easy clips must not hide a loss where residents are hardest to hear.

  - name: wer_ceiling
    kind: ceiling
    max_wer: 10%
    severity: block
    why: Small accepted steps must not add up to a device that hears badly.

  - name: invented_text
    kind: no_new_failures
    check: invented_text
    slices: [non_speech]
    severity: block
    why: Words made from noise become false requests, and WER does not count them.

  - name: non_english
    kind: no_new_failures
    check: non_english
    severity: block
    why: Nothing downstream can act on a request that has drifted into another language.

  - name: urgent_words
    kind: must_pass
    severity: block
    why: Staff decide how fast to come from the words around the call.
    clips:
      - {fixture: quiet_help-03, phrases: [cannot get up]}
      - {fixture: quiet_help-04, phrases: [chest]}
      - {fixture: quiet_help-08, phrases: [hurts to breathe]}

  - name: tasks
    kind: asr_ifr
    tolerance: 2%
    severity: block
    why: A request that works as text and fails as speech is the speech path's fault.

  # The DSP's delay, plus the time of your own recogniser if you name one. The rig's Whisper is not timed.
  - name: latency
    kind: latency
    max_p95_s: 5
    severity: warn
    why: A resident who hears nothing back for long stops asking.
