"""Models that a person can apply with a pencil: `scorecard` and `rule-list`."""
