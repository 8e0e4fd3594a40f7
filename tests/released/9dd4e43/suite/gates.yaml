format: 1
recogniser: {model: openai/whisper-base.en, window: short, instruction_set: auto}
quorum: {runs: 1, need: 1, help_runs: 2}
help_phrases: [call an ambulance]
downstream: {rules: intents.yaml, version: "1", timeout_s: 30}
audit: {training: [pairs.csv], field_audio: fixtures, locked: false, budget: 10}
qualification: {reliability: 20%}
conditions:
  - {name: day_room, slices: everyday, tiers: full, paths: loopback, noise: clatter, snr_db: 25, rt60_s: 0.3}
  - {name: phone, slices: everyday, tiers: full, paths: loopback, telephone: true, speed: 0.9, level_db: -3}
  - {name: hall, slices: everyday, tiers: full, paths: loopback, impulse_response: hall.wav,
     noise: fixtures/hum.wav, snr_db: 25}
gates:
  - {name: stays_up, kind: device, why: A crash hears nobody.}
  - {name: calls, kind: help_phrase, why: A call has to be heard.}
  - {name: no_false_calls, kind: false_help, why: False calls get ignored.}
  - {name: each_clip, kind: quorum, why: Each clip has to be heard.}
  - {name: signal, kind: signal, tolerances: {level_db: 2}, why: Words hide a broken signal.}
  - {name: wer_change, kind: relative, tolerance: 1%, why: No worse than before.}
  - {name: wer_limit, kind: ceiling, max_wer: 10%, slices: [everyday], severity: block, why: Steps add up.}
  - {name: invented, kind: no_new_failures, check: invented_text, why: Noise is no request.}
  - {name: english, kind: no_new_failures, check: non_english, why: Staff read English.}
  - {name: urgent, kind: must_pass, clips: [{fixture: call, phrases: [floor]}], why: It says how fast to come.}
  - {name: tasks, kind: asr_ifr, tolerance: 2%, why: Requests have to work.}
  - {name: prompt, kind: latency, max_p95_s: 60, severity: warn, why: Nobody waits for long.}
  - {name: raised, kind: alert, deadline_s: 3, tiers: [smoke], why: The alert is what calls staff.}
