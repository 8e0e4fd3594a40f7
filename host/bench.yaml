# One bench. Copy it beside gates.yaml, or keep it on the bench's machine and set RIG_BENCH.
# Every key is optional; docs/files.md gives the defaults.
format: 1
name: bench-1  # names its baselines, its calibration and its lock

serial_number: "F4:12:FA:00:00:01"  # the board's MAC; needed only where several are attached
# port: rfc2217://bench-1.local:4000  # in place of finding the board by its USB id
# baud: 921600  # for a bridge on a UART, which port names; the USB port ignores it
# power_cycle: uhubctl -l 1-1 -p 2 -a cycle  # tried when a reset does not bring the board back

speaker:
  device: USB Audio  # part of its name; `rig doctor` lists the names when this one is wrong
  channel: 1
  # noise_channel: 2  # a second loudspeaker for background noise
  speech_db_spl: 60  # ordinary speech at the device, once `rig calibrate` has been run

# reference_microphone: UMIK  # beside the device; tells a dead loudspeaker from deaf firmware

# For conditions with playback, over the acoustic path. {audio} is a WAV of what the product should play.
# playback:
#   command: ./play-on-device {audio}
#   stop: ./stop-device

# Nothing connects unless a broker is named. Credentials: RIG_MQTT_USERNAME and RIG_MQTT_PASSWORD.
# mqtt:
#   host: broker.example.org
#   tls: true
#   alert:  # the product's own help alert, for a gate of kind "alert"
#     topic: care/bench-1/events
#     match: [event=help]
#     id_key: id
#     probe: true  # lets the rig publish here. Never if anything takes every message for an alert
