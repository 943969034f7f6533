"""`rulekit reducts`, as a user meets it."""

import json
from functools import partial

import pandas as pd
import pytest

import rulekit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = """\
id,region,dose,remark,ill
007,north,1.10,=1+1,yes
008,north,1.10,,no
009,south,2,b,

010,south,2,c,no
011,east,3,d,yes
"""


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "table.csv").write_text(TABLE)
    return path


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_out_keeps_every_row_column_and_cell(ending, table, cli):
    out = table.with_name(f"out.{ending}")

    done = cli("reducts", table, "--columns", "Region,3", "--discretise", "none", "--out", out)

    read = pd.read_csv if ending == "csv" else partial(pd.read_excel, engine="openpyxl")
    written = read(out, dtype=str, keep_default_na=False).to_dict("list")
    assert written == {
        "id": ["007", "008", "009", "010", "011"],
        "region_input": ["north", "north", "south", "south", "east"],
        "dose": ["1.10", "1.10", "2", "2", "3"],
        "remark": ["'=1+1" if ending == "csv" else "=1+1", "", "b", "c", "d"],
        "ill": ["yes", "no", "", "no", "yes"],
        "region": ["boundary", "boundary", "", "positive", "positive"],
        "granule": ["1", "1", "", "2", "3"],
    }
    assert "Dependency of ill on 2 columns: 0.5000" in done.out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--columns", "dos"], "'dose'?"),
        (["--columns", "ill"], "is the target"),
        (["--columns", ","], "names no column"),
        (["--discretise", "equal"], "mdlp"),
        (["--out", "table.csv"], "would overwrite"),
    ],
)
def test_bad_input_is_one_line(flags, words, table, cli, monkeypatch):
    monkeypatch.chdir(table.parent)

    done = cli("reducts", table, *flags)

    assert (done.status, done.err.count("\n"), done.out) == (2, 1, "")
    assert words in done.err
    assert table.read_text() == TABLE


@pytest.mark.parametrize("step", ["mdlp", "caim"])
def test_the_cuts_are_those_of_the_step_and_are_shown(step):
    features = rulekit.fit("iris", "lem2", steps=[step]).rules.features

    analysis = rulekit.reducts("iris", discretise=step)

    assert features
    for feature in features:
        assert analysis.cuts[feature.name] == feature.cuts
        assert ", ".join(f"{cut:g}" for cut in feature.cuts) in str(analysis)


def test_a_wide_table_fits_a_screen_and_all_lists_the_rest(cli):
    flags = "reducts", "lymphography", "--discretise", "none"

    brief, whole = cli(*flags).out, cli(*flags, "--all").out

    assert brief.count("\n") < 40 < 424 < whole.count("\n")
    assert len(json.loads(cli(*flags, "--all", "--json").out)["reducts"]) == 424


def test_a_target_of_many_numbers_is_refused():
    with pytest.raises(rulekit.InputError, match="rough sets need classes"):
        rulekit.reducts("iris", target="petal_length")


def test_regions_keep_a_frames_index_and_types():
    frame = pd.DataFrame({"a": [*"ppq"], "y": [1, 2, 2]}, index=[7, 7, 3])

    regions = rulekit.reducts(frame).regions

    pd.testing.assert_frame_equal(regions[["a", "y"]], frame)
    assert regions.region.tolist() == ["boundary", "boundary", "positive"]
