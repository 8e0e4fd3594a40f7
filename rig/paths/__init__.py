"""The four ways from a stimulus to a capture."""
