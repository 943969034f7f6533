"""The named data sets, and where each is looked for."""

import csv
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rulekit.data.dataset import Unavailable
from rulekit.data.formats.files import open_table
from rulekit.data.shipped import DATASETS
from rulekit.data.sources import openml_source, uci
from rulekit.data.sources.download import About, cached, obtain
from rulekit.data.spec import ReadOptions
from rulekit.data.table import Table
from rulekit.errors import InputError

_OPENML_PHONEME = 1489


class Listing(BaseModel):
    """One row of datasets/catalogue.csv, which datasets/README.md describes."""

    rows: int
    features: int
    classes: int
    origin: str
    licence: str = ""
    uci_id: str = ""
    training_rows: int | None = None
    damage: str = ""


@cache
def catalogue() -> dict[str, Listing]:
    with (DATASETS / "catalogue.csv").open(encoding="utf-8", newline="") as stream:
        rows = ({key: cell for key, cell in row.items() if cell} for row in csv.DictReader(stream))
        return {row["name"]: Listing.model_validate(row) for row in rows}


def locate(name: str) -> tuple[str, Path] | None:
    """Where a set can be had without a download: "bundled", "cached" or "RULEKIT_DATA"."""
    if (bundled := DATASETS / f"{name}.arff.gz").is_file():
        return "bundled", bundled
    if entry := cached(name, uci.server()):
        return "cached", entry.folder / "data.arff"
    folder = os.environ.get("RULEKIT_DATA")
    if folder and (path := Path(folder).expanduser() / f"{name}.arff.gz").is_file():
        return "RULEKIT_DATA", path
    return None


def catalogue_table(name: str, encoding: str | None) -> Table:
    """Open a set of the catalogue. No message names its path, since they go into manifests."""
    source = f"catalogue:{name}"
    if not (found := locate(name)):
        try:
            return _upstream(name, source)
        except Unavailable as error:
            cause = str(error).partition(": ")[2].removesuffix(".")
            raise Unavailable(
                f"{name}: not bundled, and {cause}; you can put {name}.arff.gz in a folder named "
                "by RULEKIT_DATA."
            ) from None
    place, path = found
    if place != "RULEKIT_DATA":
        return open_table(path, ReadOptions(), source)
    _require_listed_shape(path, name, f"{name}.arff.gz in RULEKIT_DATA", encoding)
    return open_table(path, ReadOptions(encoding=encoding), source)


def _upstream(name: str, source: str) -> Table:
    """Download a set that is not bundled. Only phoneme and thyroid can be had from a server."""
    if name == "phoneme":
        table = openml_source.dataset_table(_OPENML_PHONEME, None)
        table.note("this is OpenML's copy, whose features are z-scores.")
        return table
    if name != "thyroid":
        raise Unavailable(f"{name}: no server has this table.")

    def fetch(folder: Path) -> About:
        uci.write_thyroid(folder / "data.arff")
        _require_listed_shape(folder / "data.arff", name, "UCI's copy")
        return {}

    return open_table(obtain(name, uci.server(), fetch).folder / "data.arff", ReadOptions(), source)


def _require_listed_shape(path: Path, name: str, source: str, encoding: str | None = None) -> None:
    rows, columns = open_table(path, ReadOptions(encoding=encoding), source).whole().shape
    listing = catalogue()[name]
    if (rows, columns - 1) != (listing.rows, listing.features):
        raise InputError(
            f"{source}: it has {rows:,} rows and {columns - 1:,} features, but {name} has "
            f"{listing.rows:,} and {listing.features:,}; get the whole table."
        )


# Data sets that are generated, or come with scikit-learn


class Generated(NamedTuple):
    make: Callable[[int], pd.DataFrame]
    source: str
    rows: int
    features: int
    classes: int | None


def _four_gaussians(seed: int) -> pd.DataFrame:
    """Section 4.1 of the CBRBCS paper."""
    means = np.repeat([(0, 0), (5, 0), (2, 5), (3, 5)], 100, axis=0)
    points = np.random.default_rng(seed).normal(means, np.sqrt(2))
    classes = pd.Categorical(np.repeat(list("1234"), 100))
    return pd.DataFrame({"x1": points[:, 0], "x2": points[:, 1], "class": classes})


def _diabetes(seed: int) -> pd.DataFrame:
    from sklearn.datasets import load_diabetes

    return load_diabetes(as_frame=True, scaled=False).frame


GENERATED = {
    "diabetes": Generated(_diabetes, "scikit-learn", 442, 10, None),
    "four-gaussians": Generated(_four_gaussians, "the seed", 400, 2, 4),
}
