"""Tables whose columns come with types: DataFrames and Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data import table as limits
from rulekit.data.formats.layout import require_distinct, unnamed
from rulekit.data.formats.text import File
from rulekit.data.notation import duration_text
from rulekit.data.table import CHUNK_CELLS, Declared, Table
from rulekit.data.values import as_doubles, label
from rulekit.errors import InputError


def frame_table(frame: pd.DataFrame, source: str) -> Table:
    limits.require_shape(0, frame.shape[1], source)
    names = [str(name) for name in frame.columns]
    require_distinct(names, source)
    declared: dict[str, Declared] = {}
    for name, dtype in zip(names, frame.dtypes, strict=True):
        if isinstance(dtype, pd.CategoricalDtype):
            declared[name] = tuple(dict.fromkeys(map(label, dtype.categories)))
        elif dtype.kind == "m":
            declared[name] = "duration"
        elif dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype):
            declared[name] = "date"

    def chunks() -> Iterator[pa.Table]:
        yield pa.table([_cells(column) for _, column in frame.items()], names=names)

    return Table(source, names, chunks, declared)


def _cells(column: pd.Series) -> Any:
    """A DataFrame's column as an Arrow array of numbers or of text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = pa.array(map(label, column.cat.categories), pa.string())
        codes = column.cat.codes.to_numpy()
        return labels.take(pa.array(codes, mask=codes < 0))
    if column.dtype.kind in "iuf":
        sparse = isinstance(column.dtype, pd.SparseDtype)
        return _plain(pa.array(np.asarray(column) if sparse else column, from_pandas=True))
    if isinstance(column.dtype, pd.StringDtype):
        return pc.cast(pa.array(column), pa.string())
    gaps = column.isna().to_numpy()
    return pa.array(list(map(_text, column)), pa.string(), mask=gaps)


def _text(value: object) -> str:
    return duration_text(value) if isinstance(value, timedelta) else label(value)


def open_parquet(file: File) -> Table:
    with _opened(file) as parquet:
        schema, about = parquet.schema_arrow, parquet.metadata
        size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        pandas = schema.pandas_metadata or {}
    index = pandas.get("index_columns", [])
    # Parquet itself keeps only the categories that are text.
    nominal = {c["name"] for c in pandas.get("columns", []) if c["pandas_type"] == "categorical"}
    limits.require_bytes(size, file.source)
    limits.require_shape(about.num_rows, len(schema), file.source)
    require_distinct(schema.names, file.source)
    # pandas stores its index last, where it would be taken for the target.
    fields = sorted(schema, key=lambda field: field.name not in index)
    stored = [field.name for field in fields]
    names = [
        unnamed(place) if name.startswith("__index_level_") else name
        for place, name in enumerate(stored)
    ]
    if not names:
        raise InputError(f"{file.source}: it is empty.")

    def chunks() -> Iterator[pa.Table]:
        with _opened(file) as parquet:
            unpacked = 0
            for batch in parquet.iter_batches(max(200, CHUNK_CELLS // len(names))):
                chunk = pa.table([_plain(batch[name]) for name in stored], names=names)
                limits.require_bytes(unpacked := unpacked + chunk.nbytes, file.source)
                yield chunk

    table = Table(file.source, names, chunks)
    table.decide(
        headers={name: typed for name, typed in zip(names, stored, strict=True) if name != typed}
    )
    for name, field in zip(names, fields, strict=True):
        if pa.types.is_temporal(field.type):
            table.declared[name] = "duration" if pa.types.is_duration(field.type) else "date"
        elif pa.types.is_dictionary(field.type) or field.name in nominal:
            table.declared[name] = "nominal"
        elif pa.types.is_nested(field.type) or pa.types.is_binary(field.type):
            table.unused[name] = "not single values"
    return table


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    from pyarrow import parquet

    with file.seekable() as stream:
        try:
            yield parquet.ParquetFile(stream)
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError):
            raise InputError(
                f"{file.source}: this Parquet file is damaged or cut short; get it again."
            ) from None


def _plain(cells: pa.Array) -> pa.Array:
    """The cells as numbers or as text, the two types that a Table holds."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_float64(kind):
        return cells
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return as_doubles(cells)
    if pa.types.is_boolean(kind):
        return pc.if_else(cells, "True", "False")
    if pa.types.is_duration(kind):
        return _cells(cells.to_pandas())
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_temporal(kind):
        return pc.cast(cells, pa.string())
    return pa.array(map(label, cells.to_pylist()), pa.string())
