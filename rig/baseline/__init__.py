"""One summary of results, one comparison with it, and how a person accepts it as the baseline."""
