"""The gate interface, and one file for each kind with its keys, traits and check."""
