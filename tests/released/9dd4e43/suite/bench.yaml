format: 1
name: ward
port: no-board
serial_number: 48:27:E2:00:0A:FF
power_cycle: "true"
timeout_s: 5
reconnect_s: 15
lag_s: 0.2
lock_wait_s: 60
speaker: {device: room_speaker, channel: 1, noise_channel: 2, speech_db_spl: 60}
reference_microphone: room_microphone
mqtt:
  host: 127.0.0.1
  port: 36515
  tls: false
  prefix: care
  alert: {topic: home/118/alert, match: [event=help], id_key: id, settle_s: 0.2}
