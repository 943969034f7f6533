import csv
import gzip

import numpy as np
import pytest
from sklearn.datasets import load_wine

from rulekit.data import Unavailable, load_dataset
from rulekit.data.shipped import DATASETS
from rulekit.errors import InputError

ROWS = list(csv.DictReader((DATASETS / "catalogue.csv").read_text("utf-8").splitlines()))
SIZES = ("rows", "features", "nominal_features", "classes", "rows_with_missing")


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["name"])
def test_each_set_is_as_the_catalogue_says(row, request, monkeypatch):
    assert (DATASETS / f"{row['name']}.arff.gz").exists() == (row["folder"] == "bundle")
    if row["folder"] != "bundle":
        monkeypatch.setenv("RULEKIT_DATA", str(request.getfixturevalue("shared") / "data/mirror"))
    data = load_dataset(row["name"])
    nominal, gaps = data.X.select_dtypes("category"), data.X.isna().any(axis=1)
    sizes = [*data.X.shape, nominal.shape[1], data.y.nunique(), gaps.sum()]
    assert sizes == [int(row[size]) for size in SIZES]
    assert (data.source, data.notes) == (f"catalogue:{row['name']}", ())
    assert row["credit"] in (DATASETS / "README.md").read_text("utf-8")


def test_wine_equals_scikit_learns_copy():
    np.testing.assert_allclose(load_dataset(" Wine").X, load_wine().data)


def test_australian_has_its_decimal_points():
    assert load_dataset("australian").X.loc[0, ["a2", "a3", "a7"]].tolist() == [22.08, 11.46, 1.585]


def test_four_gaussians_follow_the_seed():
    hashes = [load_dataset("four-gaussians", seed=seed).content_hash for seed in (0, 0, 1)]
    assert hashes[0] == hashes[1] != hashes[2]
    data = load_dataset("four-gaussians")
    means = data.X.groupby(data.y, observed=True).mean()
    np.testing.assert_allclose(means, [(0, 0), (5, 0), (2, 5), (3, 5)], atol=0.45)


@pytest.mark.parametrize("name", ["thyroid", "olitos", "phoneme"])
def test_an_absent_set_names_the_remedy_and_no_path(name, monkeypatch, tmp_path):
    monkeypatch.setenv("RULEKIT_DATA", str(tmp_path))
    with pytest.raises(Unavailable, match=f"^{name}: not bundled.*RULEKIT_DATA") as refusal:
        load_dataset(name)
    assert "/" not in str(refusal.value)


def test_another_table_under_a_catalogue_name_is_refused(saved, monkeypatch):
    path = saved((DATASETS / "iris.arff.gz").read_bytes(), "olitos.arff.gz")
    monkeypatch.setenv("RULEKIT_DATA", str(path.parent))
    with pytest.raises(InputError, match="150 rows and 4 features, but olitos has 120 and 25"):
        load_dataset("olitos")
    saved(gzip.compress(b"x" * 999)[:20], "olitos.arff.gz")
    with pytest.raises(InputError, match=r"^olitos\.arff\.gz in RULEKIT_DATA: .*damaged"):
        load_dataset("olitos")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("irsi", "did you mean 'iris'"),
        ("opnml:61", "did you mean 'openml'"),
        ("openml:iris", "give its number"),
        ("openml-suite:99", "many data sets"),
        ("https://example.org/t.csv", "download the file"),
    ],
)
def test_a_wrong_name_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        load_dataset(name)


def test_the_listing_fits_80_columns(cli):
    done = cli("datasets")
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    assert done.status == 0 and max(map(len, done.out.splitlines())) <= 80
    assert "adult 48,842 14 2 UCI 2 CC BY 4.0 bundled" in lines
    assert "thyroid 7,200 21 3 UCI 102 CC BY 4.0 absent" in lines
    assert "rows 5 and 14 are corrupt" in done.out


def test_fetch_goes_on_after_a_failure(cli):
    done = cli("datasets", "fetch", "thyroid", "iris")
    assert (done.status, done.out) == (2, "iris: bundled\n")
    assert done.err.count("\n") == 1 and "RULEKIT_OFFLINE" in done.err
