"""The pipeline: the plan, the stimulus, and the one loop that captures and transcribes."""
