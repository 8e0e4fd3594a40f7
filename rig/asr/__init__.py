"""Recognisers: their interface, Whisper, and Dask."""
