"""Reading tables, beside pandas.read_csv: python -m benchmarks.reading"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml
from pyarrow import csv

from benchmarks.measure import cpu_seconds, report, with_peak_memory
from rulekit.data import DatasetSpec, load_dataset, read_batches
from rulekit.data.shipped import CONFIGS

MEGABYTES = 100
MILLION = 1_000_000


def adult(rows: int) -> pd.DataFrame:
    data = load_dataset("adult")
    table = data.X.assign(income=data.y).sample(rows, replace=True, random_state=0)
    return table.astype(dict.fromkeys(table.select_dtypes("number"), int))


def decimals(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 20)).round(5)
    values[rng.random(values.shape) < 0.01] = np.nan
    return pd.DataFrame(values).add_prefix("x").assign(label=rng.choice(["yes", "no"], rows))


def write(table: pd.DataFrame, path: Path) -> None:
    options = csv.WriteOptions(quoting_style="none")
    csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, options)


def beside_pandas(title: str, path: Path, **dialect: str) -> None:
    ours = cpu_seconds(lambda: load_dataset(DatasetSpec(path=path)), repeats=5)
    theirs = cpu_seconds(lambda: pd.read_csv(path, **dialect), repeats=5)
    report(
        f"{title}, {path.stat().st_size / 1e6:.0f} MB, at most twice pandas.read_csv",
        f"{ours / theirs:.2f} times ({ours:.2f} s against {theirs:.2f} s)",
        ours <= 2 * theirs,
    )


def workbook(path: Path, rows: int = 50_000) -> None:
    adult(rows).to_excel(path, index=False)
    ours = cpu_seconds(lambda: load_dataset(DatasetSpec(path=path)))
    theirs = cpu_seconds(lambda: pd.read_excel(path, engine="openpyxl"))
    report(
        f"A workbook of {rows:,} rows, beside pandas with openpyxl",
        f"{ours / theirs:.2f} times ({ours:.2f} s against {theirs:.2f} s)",
    )


def in_batches(path: Path) -> float:
    """The seconds that predict spends on reading."""
    X = load_dataset("adult").X
    numeric = list(X.select_dtypes("number"))
    nominal = {name: list(c.cat.categories) for name, c in X.select_dtypes("category").items()}

    def read() -> None:
        for batch in read_batches(path):
            assert len(batch.typed(dict.fromkeys(numeric) | nominal).frame) == len(batch.cells)

    return cpu_seconds(read)


def table4() -> None:
    entries = yaml.safe_load((CONFIGS / "table4.yaml").read_text("utf-8"))["datasets"]
    names = [name for name in entries if isinstance(name, str)]
    seconds = cpu_seconds(lambda: [load_dataset(name) for name in names])
    report(f"The {len(names)} bundled sets of Table 4", f"{seconds:.2f} s")


def main() -> None:
    table4()
    with tempfile.TemporaryDirectory() as folder:
        workbook(Path(folder, "table.xlsx"))
        path = Path(folder, "table.csv")
        for title, make in (("Adult's rows", adult), ("Decimals", decimals)):
            write(make(1000), path)
            write(make(1000 * MEGABYTES * MILLION // path.stat().st_size), path)
            beside_pandas(title, path)
        path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))
        beside_pandas("Semicolons and decimal commas", path, sep=";", decimal=",")
        for rows in (MILLION, 3 * MILLION):
            write(adult(rows), path)
            seconds, megabytes = with_peak_memory(in_batches, path)
            report(f"{rows:,} rows in batches", f"{seconds:.1f} s, peak {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
