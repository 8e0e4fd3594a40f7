"""The frozen downstream: text in, an intent and entities out."""
