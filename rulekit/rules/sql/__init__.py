"""A query that gives a rule set's own answers.

`terms` has the expressions, `query` chains them in steps for each database, and `export` turns a
rule set into such a query.
"""
