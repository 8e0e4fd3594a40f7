"""What a capture says about the path that it came through, with no recogniser. See docs/signal.md."""
