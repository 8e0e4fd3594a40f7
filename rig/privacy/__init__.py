"""Residents' voices and words: who may hear or read what, consent, tombstones and erasing."""
