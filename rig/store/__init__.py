"""All that is written outside the suite: run directories, the history, caches and bundles."""
