import pandas as pd

from rulekit.data import Reading, ReadOptions
from rulekit.data.columns.batches import frame_batch


def typed_frame(rows, *, numeric, nominal):
    """A batch or a DataFrame, as a model with these columns reads it."""
    columns = dict.fromkeys(numeric) | nominal
    if isinstance(rows, pd.DataFrame):
        rows = frame_batch(rows, ReadOptions(), Reading(), list(columns), ())
    return rows.typed(columns).frame
