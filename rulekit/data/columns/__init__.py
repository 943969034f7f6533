"""From a table's cells to typed columns, each with its role. Start at `building.py`."""
