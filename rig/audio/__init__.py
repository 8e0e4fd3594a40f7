"""Samples: reading, resampling, rooms and noise."""
