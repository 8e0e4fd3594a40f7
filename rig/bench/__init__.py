"""The bench: its file, lock, device, sound card, broker, doctor, calibration and flashing."""
