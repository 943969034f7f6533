"""From a file to a table of cells: CSV, Excel, Parquet, ARFF and KEEL. Start at `files.py`."""
