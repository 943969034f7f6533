"""From a config to the jobs of a run, checked before any starts."""
