"""One file for each job that is built on the pipeline. Each chooses a plan, and writes the results."""
