"""A table of scores gives the same figures however it was saved, or is refused by name."""

import warnings

import pytest
from pandas.testing import assert_frame_equal

from rulekit.errors import InputError
from rulekit.experiment.score_file import read_score_file
from rulekit.stats import compare_methods
from tests.stats.tables import PUBLISHED, published, table

ROWS = [[81.2, 79.5, 70], [90.1, 92.4, 88], [65.5, 60.3, 61], [77.7, 71.2, 75], [99, 98.1, 97]]
CLEAN = table(ROWS).astype(float)
TEXT = CLEAN.to_csv()


@pytest.fixture
def read(tmp_path):
    def read(text, name="scores.csv", **options):
        (tmp_path / name).write_text(text, "utf-8")
        return read_score_file(tmp_path / name, **options)

    return read


def assert_clean(file):
    assert_frame_equal(file.scores, CLEAN, check_index_type=False, check_column_type=False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "form",
    [
        *["{} ± 3.1", "{}±3.1", "{} +/- 3.1", "{}+-3", "{} $\\pm$ 0.2", "{}%", "{} %"],
        *["{}% ± 3.1%", "{} (2.5)", "{}(1)", "{} ± 3.1 (2)", "{}*", "**{}**", "{} v"],
    ],
)
def test_what_follows_a_score_is_dropped(read, form):
    assert_clean(read(CLEAN.map(form.format).to_csv()))


def test_decimal_commas_before_a_spread(read):
    cells = CLEAN.map(lambda score: f"{score} ± 3.1".replace(".", ","))
    assert_clean(read(cells.to_csv(sep=";")))


@pytest.mark.parametrize(
    "row",
    [
        *["Mean,1,2,3", "AVERAGE:,1,2,3", "Avg. rank,1.2,2,2.8", "Mean accuracy (%),1,2,3"],
        *["Std. dev.,1,2,3", "W/T/L,3/0/2,1/0/4,", "# wins,4,1,0", "Friedman ranks,1,2,3"],
        *["Mittelwert,82.7,80.3,78.2", ",82.70,80.30,78.20", "Rang moyen,1.2,2.2,2.6"],
        "Promedio,82.7,80.3,78.2\nPuesto,1.2,2.2,2.6",
    ],
)
def test_a_summary_row_is_never_ranked(read, row):
    with pytest.warns(UserWarning, match="the row .* is left out"):
        assert_clean(read(f"{TEXT}{row}\n"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["wine", "wine quality", "mean-shift", "rankings2010", "set 1"])
def test_a_data_set_is_not_taken_for_a_summary(read, name):
    assert read(f"{TEXT}{name},1,2,3\n").scores.index[-1] == name


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Mean", CLEAN.mean(axis=1).round(1)),
        ("best", CLEAN.max(axis=1)),
        ("A_std", 1.5),
        ("B rank", 2),
        ("#instances", 150),
    ],
)
def test_a_column_that_is_no_method_is_never_ranked(read, name, values):
    with pytest.warns(UserWarning, match=f"the column '{name}' is left out"):
        assert_clean(read(CLEAN.assign(**{name: values}).to_csv()))


def test_a_baseline_called_mean_is_a_method(read):
    assert "mean" in read(CLEAN.assign(mean=50).to_csv()).scores


def test_row_numbers_are_not_names_but_task_numbers_are(read):
    assert_clean(read(CLEAN.reset_index().to_csv()))
    assert list(read("task_id,A,B\n61,1,2\n37,3,4\n").scores.index) == ["61", "37"]


@pytest.mark.parametrize("cell", ["", "-", "—", "N/A", "NaN", "inf"])
def test_a_gap_leaves_its_data_set_out(read, cell):
    (gap,) = compare_methods(read(TEXT.replace("92.4", cell)).scores).left_out.datasets
    assert (gap.dataset, gap.methods) == ("d2", ("B",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("92.4", "92.4 or so"), "row 2.*'B'.*92.4 or so"),
        (TEXT.replace("92.4", "90-93"), "90-93"),
        ("dataset,A,B\nx,81%,0.79\ny,70%,75%\n", "row 1, column 'B': '0.79' stands among"),
        (TEXT.replace("d4", "d2"), "rows 2 and 4 are both 'd2'"),
        (TEXT.replace("d3", ""), "row 3 names no data set"),
        (TEXT.replace(",C", ",A"), "'A'"),
        (CLEAN.to_csv(index=False), "the first column, 'A', holds numbers"),
        (CLEAN.T.rename_axis("Method").to_csv(), "methods run down the column 'Method'"),
        ("fold,A,B\n1,80,70\n2,81,72\n", "the column 'fold'"),
        ("dataset,method,fold,accuracy\niris,A,0,0.9\n", "name its folder"),
        ("dataset,A,B\n", "scores.csv"),
        ("dataset,A,B\nmean,1,2\n", "no scores"),
    ],
)
def test_a_doubtful_file_is_refused_by_name(read, text, message):
    with (
        pytest.raises(InputError, match=message) as error,
        warnings.catch_warnings(action="ignore"),
    ):
        read(text)
    assert "scores.csv" in str(error.value)


@pytest.mark.parametrize(
    ("name", "options", "metric", "lower"),
    [
        ("scores.csv", {}, "score", False),
        ("RMSE.csv", {}, "rmse", True),
        ("rules.csv", {}, "rules", True),
        ("log-loss.csv", {}, "log_loss", True),
        ("scores.csv", {"metric": "mae"}, "mae", True),
        ("rules.csv", {"metric": "coverage"}, "coverage", False),
        ("accuracy.csv", {"lower_is_better": True}, "score", True),
    ],
)
def test_the_direction_comes_from_the_flags_or_else_the_name(read, name, options, metric, lower):
    file = read(TEXT, name, **options)
    assert (file.metric, file.lower_is_better) == (metric, lower)


def test_a_name_that_sounds_like_a_cost_gets_a_notice(read):
    with pytest.warns(UserWarning, match="add --lower-is-better"):
        assert not read(TEXT, "test_errors.csv").lower_is_better


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["table4", "demsar2006_table6"])
def test_published_tables_are_read_whole(name):
    scores = read_score_file(PUBLISHED / f"{name}.csv").scores
    assert scores.to_dict() == published(name).to_dict()
