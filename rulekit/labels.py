"""The text by which a category or class is known, whatever type its cell has."""

import numpy as np

# Past this no integer column has the number, and its digits would be noise.
_LARGEST_WHOLE = 2.0**64


def label(value: object) -> str:
    """1 and 1.0 agree, since one empty cell turns a column of the first into the second."""
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    if float(value).is_integer() and abs(float(value)) < _LARGEST_WHOLE:
        return str(int(value))
    return "" if np.isnan(value) else str(value)
