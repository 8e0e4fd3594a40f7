"""From a run's records to a Report. Judging writes nothing."""
