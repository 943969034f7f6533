"""Building a query that gives a rule set's own answers."""
