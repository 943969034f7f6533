"""The rough-set analysis of a table, without any model: regions, core and reducts."""
