"""An order of categories reaches the learner, however it is given."""

import pandas as pd
import pytest

from rulekit.cli.options import table_spec
from rulekit.data import DatasetSpec, from_frame, load_dataset
from rulekit.errors import InputError
from rulekit.experiment.config.file import read_config

SIZES = ["S", "M", "L"]
TABLE = pd.DataFrame(
    {
        "size": ["M", "S", "L", "S"] * 5,
        "pain": ["None", "1,000", "<=5", "None", "<=5"] * 4,
        "code": ["010", "1.10"] * 10,
        "grade": [3, 1, 2, 2] * 5,
    }
)


@pytest.fixture
def path(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    return str(tmp_path / "t.csv")


def levels(column):
    return list(column.cat.categories) if column.cat.ordered else None


@pytest.mark.parametrize(
    "order", [{"size": SIZES}, {"Size": "s, m, l"}, "size=S,M,L", ["1=S,M,L"], {1: tuple(SIZES)}]
)
def test_each_way_to_give_it(order):
    X = from_frame(TABLE, order=order).X
    assert (levels(X["size"]), levels(X["pain"])) == (SIZES, None)
    assert X["size"].tolist() == TABLE["size"].tolist()


def test_flags_order_a_column_and_the_target(path):
    spec = table_spec(path, {"order": ['pain=None,<=5,"1,000",unseen', "grade=3,2,1"]})
    data = load_dataset(spec)
    assert levels(data.X["pain"]) == ["None", "<=5", "1,000", "unseen"]
    assert levels(data.y) == ["3", "2", "1"]


def test_a_config_keeps_the_levels_as_typed(path, tmp_path):
    text = "datasets: [{path: t.csv, order: {code: [1.10, 010]}}]\nmethods: [knn]"
    (tmp_path / "c.yaml").write_text(text)
    entry = read_config(tmp_path / "c.yaml").config.datasets[0]
    assert levels(load_dataset(entry, base=tmp_path).X["code"]) == ["1.10", "010"]


def test_ordered_categoricals_stay_so_and_count_in_the_hash():
    def typed(ordered):
        kinds = {"size": SIZES, "grade": [3, 2, 1]}
        return from_frame(
            TABLE.astype({n: pd.CategoricalDtype(c, ordered) for n, c in kinds.items()})
        )

    assert (levels(typed(True).X["size"]), levels(typed(True).y)) == (SIZES, ["3", "2", "1"])
    assert typed(True).content_hash != typed(False).content_hash


def test_a_test_file_keeps_the_order(path):
    data = load_dataset(DatasetSpec(path=path, test=path, order=["size=S,M,L", "grade=3,2,1"]))
    assert (levels(data.X["size"]), levels(data.y)) == (SIZES, ["3", "2", "1"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"order": ["size=S,M"]}, "row 3, column 'size': 'L' has no place.*add 'L' to --order"),
        ({"order": ["sise=S,M,L"]}, "did you mean 'size'"),
        ({"order": ["size"]}, "as in size=S,M,L"),
        ({"order": ["size=S,M,S"]}, "each once"),
        ({"order": ["size=S,M,L", "size=L,M,S"]}, "two orders"),
        ({"order": ["size=S,M,L"], "ignore": ["size"]}, "both `ignore` and `order`"),
    ],
)
def test_a_faulty_order_is_refused(path, flags, message):
    with pytest.raises(InputError, match=message):
        load_dataset(table_spec(path, flags))
