"""Folds in time order, and the dates that give it."""

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.data import from_frame, load_dataset
from rulekit.evaluation.folds import folds_of

DAYS = pd.to_datetime(["2021-03-25", "2019-12-01", "2020-02-29", "2020-11-03"])


def times_of(cells):
    frame = pd.DataFrame({"when": cells, "x": [1, 2, 3, 4], "y": list("abab")})
    frame.to_csv("t.csv", index=False)
    return load_dataset({"path": "t.csv", "time": "when"}).times


def drifting(rows=1200):
    """The rate rises with the years, and `x` tells the year."""
    rng = np.random.default_rng(0)
    age = rng.random(rows)
    day = pd.Timestamp("2015-01-01") + pd.to_timedelta((2000 * age).round(), "D")
    table = pd.DataFrame({"day": day, "x": (age + rng.normal(0, 0.1, rows)).round(2)})
    return table.assign(y=np.where(rng.random(rows) < 0.8 * age**2, "bad", "good"))


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d", "%Y/%m/%d", "%d-%b-%y"),
        *("%B %d, %Y", "%a, %d %b %Y 00:00:00 GMT", "%m/%d/%Y 12:00 AM", "%Y年%m月%d日"),
        *("%Y-%m-%dT02:00:00+02:00", "%d/%m/%Y 01:00 +0100", "serial", "unix", "milliseconds"),
    ],
)
def test_each_spelling_gives_the_same_times(form):
    seconds = (DAYS - pd.Timestamp(0)).total_seconds()
    numbers = {"serial": seconds / 86400 + 25569, "unix": seconds, "milliseconds": seconds * 1000}

    cells = numbers[form].astype(int) if form in numbers else DAYS.strftime(form)

    assert times_of(cells).tolist() == seconds.tolist()


@pytest.mark.parametrize("form", ["%Y-%m", "%m/%Y", "%b-%y", "%B %Y", "%Y%m"])
def test_a_month_stands_for_its_first_day(form):
    months = DAYS.to_period("M").to_timestamp()

    assert (
        times_of(DAYS.strftime(form)).tolist()
        == (months - pd.Timestamp(0)).total_seconds().tolist()
    )


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["01/02/2020", "03/04/2020", "05/06/2020", "07/08/2020"], "row 1.*day or the month first"),
        (["13/02/2020", "03/04/2020", "05/16/2020", "07/08/2020"], "row 3.*another order"),
        (["2020-01-01", "2020-02-30", "2020-03-01", "2020-04-01"], "row 2.*is no date"),
        (["2020-01-01", "2020-02-01", "soon", "2020-04-01"], "row 3.*is no date"),
    ],
)
def test_a_date_in_doubt_is_refused(cells, words):
    with pytest.raises(rulekit.InputError, match=words):
        times_of(cells)


def test_each_fold_is_tested_on_later_rows_of_new_groups():
    table = drifting().assign(who=np.arange(1200) // 2)
    data = from_frame(table, time="day", groups="who", target="y")

    folds = list(folds_of(data, 5, 0))

    assert len(folds) == 5 and list(data.X) == ["x"]
    for train, test in folds:
        assert table["day"][train].max() < table["day"][test].min()
        assert not set(table["who"][train]) & set(table["who"][test])


def test_tuning_is_in_time_order_too(run, write, no_workers, table):
    drifting().assign(stamp=lambda t: (t["day"] - t["day"].min()).dt.days).to_csv(
        "t.csv", index=False
    )
    write(
        "spy.py",
        """\
        from sklearn.dummy import DummyClassifier

        class Spy(DummyClassifier):
            def fit(self, X, y):
                self.latest_ = X[:, -1].max()
                return super().fit(X, y)

            def predict(self, X):
                assert X[:, -1].min() > self.latest_
                return super().predict(X)
        """,
    )
    methods = "methods: [{method: 'spy.py:Spy', tune: {strategy: [prior, uniform]}}]"

    done = run(
        f"{{datasets: [{{path: t.csv, target: y, time: day}}], {methods}, cv: {{folds: 3}}}}"
    )

    assert done.status == 0 and len(table("tuning")) == 3
    assert run(f"{{datasets: [{{path: t.csv, target: y}}], {methods}}}").status == 1


def test_the_page_shows_the_figure_in_time_order_without_being_asked():
    table = drifting()
    steady = table.assign(day=np.random.default_rng(1).permutation(table["day"]))
    with pytest.warns(UserWarning, match="Set aside 'day'"):
        models = rulekit.fit(table), rulekit.fit(steady)

    unasked, asked = models[0].report(table), rulekit.fit(table, time="day").report(table)

    assert "The outcome moves with time" in unasked.html
    assert "moves with time" not in models[1].report(steady).html
    assert unasked.scores["roc_auc"] > 0.75 > 0.65 > asked.scores["roc_auc"]
    assert f"AUC of {asked.scores['roc_auc']:.3f}" in unasked.html
