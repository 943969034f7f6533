"""Features that work alone must work together, or be refused in one line.

Each seed draws a method, a kind of target and some of `FEATURES`, and the model must then pass
all `CHECKS`. To draw a new feature, add a line to `FEATURES`. For a longer search:

    RULEKIT_TEST_DRAWS=500 pytest tests/test_combinations.py
"""

import json
import os
import random
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.methods import METHODS
from rulekit.methods.parameters import declared_parameters
from rulekit.model.page import figures
from tests.browser import opened
from tests.methods.cards import pencil
from tests.methods.cards.tables import customers, strangers
from tests.models.tables import RULE_LEARNERS
from tests.rules.by_hand import Printed
from tests.rules.databases import in_database

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# From 2, so that the few default draws include a numeric target.
SEEDS = range(2, 2 + int(os.environ.get("RULEKIT_TEST_DRAWS", "14")))
ROWS = 120
NUMBERS = ("number", "price")
# Settings that spare each fit a long search.
SMALL = {
    "rule-list": {"max_rules": 4, "max_conditions": 2},
    "cbrbcs": {"clusters": 6},
    "cbrbcs-refined": {"max_rules": 4, "max_conditions": 2},
    "effective-restrictions": {"max_order": 2, "max_disjuncts": 1},
    "farc-hd": {"evaluations": 30, "population": 10, "depth": 2},
    "mlp": {"hidden": 8, "steps": 40},
}


@dataclass
class Draw:
    """`choices` are keywords of `rulekit.fit`."""

    seed: int
    method: str
    kind: str
    steps: list[str]
    params: dict
    choices: dict

    @property
    def task(self):
        return "regression" if self.kind in NUMBERS else "classification"

    def table(self, seed=None):
        """With just those further columns that the choices name."""
        table = customers(self.kind, self.seed if seed is None else seed, ROWS)
        rng = np.random.default_rng(self.seed)
        further = {
            "count": rng.choice([0, 1, 2, 5], ROWS, p=[0.05, 0.55, 0.3, 0.1]),
            "share": rng.lognormal(0, 0.5, ROWS),
            "exposure": rng.integers(500, 30_000, ROWS),
            "household": [f"H{number}" for number in rng.integers(0, ROWS // 2, ROWS)],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(ROWS), "D"),
        }
        return table.assign(**{k: v for k, v in further.items() if k in self.choices.values()})

    def fit(self, table, without=()):
        choices = {key: value for key, value in self.choices.items() if key not in without}
        choices |= {"target": "outcome", "task": self.task, "steps": self.steps}
        params = dict(self.params)
        refit = params.pop("refit", None)
        model = rulekit.fit(table, self.method, params=params, **choices)
        if refit is None:
            return model
        with tempfile.TemporaryDirectory() as folder:
            model.save(card := f"{folder}/card.json")
            return rulekit.fit(table, self.method, card=card, refit=refit, **choices)


class Feature(NamedTuple):
    """One of the `options` is added to the draw's `steps`, `params` or `choices`."""

    chance: float
    suits: Callable[[Draw], bool]
    part: str
    options: list


def always(draw):
    return True


def has_classes(draw):
    return draw.kind not in NUMBERS


def has_two_classes(draw):
    return draw.kind == "two"


def has_more_classes(draw):
    return draw.kind in ("three", "ordered")


def has_one_total(draw):
    return draw.kind != "three"


def is_card(draw):
    return draw.method == "scorecard"


def keeps_columns(draw):
    return set(draw.steps) <= {"fris", *SAMPLERS}


def is_steerable(draw):
    return is_card(draw) and keeps_columns(draw)


def takes(parameter):
    return lambda draw: (
        parameter in declared_parameters(METHODS[draw.method].estimator_class(draw.task))
    )


def all_of(*conditions):
    return lambda draw: all(condition(draw) for condition in conditions)


WEIGHTS = [
    {"weights": "count", "weights_are": "counts"},
    {"weights": "count", "weights_are": "counts"},
    {"weights": "share"},
    {"weights": "exposure"},
]
SAMPLERS = ["imblearn.over_sampling.SMOTE", "imblearn.under_sampling.RandomUnderSampler"]
# Those whose page says that the order of the rows matters.
DEPEND_ON_ORDER = {
    "rule-list": "rule-list.md",
    "cbrbcs": "belief.md",
    "cbrbcs-refined": "refined.md",
    "datasqueezer": "rough.md",
    "ripper": "rule-baselines.md",
    "furia": "rule-baselines.md",
    **dict.fromkeys(SAMPLERS, "steps.md"),
}
WITH_BOUNDS = ("cbrbcs", "cbrbcs-refined", "brbcs", "frnn-frs", "frnn-vqrs", "frnn-owa")
METHOD_PAGES = Path(__file__).parents[1] / "docs" / "methods"
FEATURES = [
    Feature(
        0.2, lambda draw: has_classes(draw) and not is_card(draw), "steps", ["fris", *SAMPLERS]
    ),
    Feature(0.3, has_classes, "steps", ["mdlp", "caim", "quickreduct"]),
    Feature(0.1, always, "steps", ["sklearn.feature_selection.VarianceThreshold"]),
    Feature(0.5, always, "choices", WEIGHTS),
    Feature(0.3, always, "choices", [{"groups": "household"}, {"time": "joined"}]),
    Feature(0.2, always, "choices", [{"order": {"region": list("BEACDFGHJK")}}]),
    Feature(
        0.6, has_two_classes, "choices", [{"miss_cost": 3}, {"threshold": 0.3, "positive": "stays"}]
    ),
    Feature(0.4, has_more_classes, "choices", [{"miss_cost": 3, "positive": "high"}]),
    Feature(
        0.5, takes("vote"), "params", [{"vote": "fitted"}, {"vote": "fitted"}, {"vote": "plain"}]
    ),
    Feature(0.2, takes("class_weight"), "params", [{"class_weight": "balanced"}]),
    Feature(
        0.3,
        all_of(takes("monotone"), has_one_total, keeps_columns),
        "params",
        [{"monotone": {"tenure": "decreasing"}}],
    ),
    Feature(0.3, is_steerable, "params", [{"cuts": "tenure=12,36"}, {"cuts": "bill=50.5"}]),
    Feature(
        0.3, is_steerable, "params", [{"require": ["region"]}, {"require": ["noise", "senior"]}]
    ),
    Feature(0.2, is_steerable, "params", [{"special": "tenure=0,1"}]),
    Feature(
        0.3,
        all_of(is_steerable, has_one_total),
        "params",
        [{"empty_worst": "all"}, {"empty_worst": "debt"}],
    ),
    Feature(0.3, all_of(is_card, has_two_classes), "params", [{"pdo": 20}]),
    Feature(
        0.2, is_steerable, "params", [{"refit": "risks"}, {"refit": "points"}, {"refit": "base"}]
    ),
    Feature(0.2, takes("max_rules"), "params", [{"max_rules": 2}]),
    Feature(0.7, takes("missing"), "params", [{"missing": "lost"}, {"missing": "do-not-care"}]),
]
# Now and then a feature is drawn where it does not belong, and should be refused.
CHANCE_IF_UNSUITED = 0.005


def drawn(seed):
    rng = random.Random(seed)
    # Cards have most features, and rule learners most ways to give an answer.
    method = rng.choice(rng.choice([["scorecard"], RULE_LEARNERS, list(METHODS)]))
    numbers = NUMBERS if "regression" in METHODS[method].tasks else ()
    kind = rng.choice(["two", "two", "three", "ordered", *numbers])
    draw = Draw(seed, method, kind, [], dict(SMALL.get(method, {})), {})
    for feature in FEATURES:
        if rng.random() < (feature.chance if feature.suits(draw) else CHANCE_IF_UNSUITED):
            option = rng.choice(feature.options)
            if feature.part == "steps":
                draw.steps.append(option)
            else:
                getattr(draw, feature.part).update(option)
    return draw


@cache
def outcome_of(seed):
    """The fitted model, or the refusal."""
    draw = drawn(seed)
    try:
        return draw.fit(draw.table())
    except rulekit.InputError as refusal:
        return refusal


@cache
def new_rows():
    rows = strangers().iloc[::5].reset_index(drop=True)
    # Further out, a bell curve that is worked by hand underflows.
    return rows.assign(tenure=rows["tenure"].clip(upper=200))


def has_rules(model):
    return model.fitted.predictor.rules is not None


def answers(model):
    found = model.predict(new_rows()).to_frame("prediction")
    if model.fitted.file.classes and model.fitted.predictor.gives_probabilities:
        return found.join(model.predict_proba(new_rows()).add_prefix("probability_"))
    return found


def assert_same(found, wanted):
    for name, column in wanted.items():
        if pd.api.types.is_numeric_dtype(column):
            assert np.array(found[name], float) == pytest.approx(column.to_numpy(), 1e-6, 1e-6), (
                name
            )
        else:
            assert list(found[name]) == list(column), name


def the_saved_model_agrees(draw, model, folder):
    model.save(folder / "model.json")
    new_rows().to_csv(folder / "new.csv", index=False)
    loaded = rulekit.load(folder / "model.json")

    assert_same(answers(loaded), answers(model))
    assert_same({"prediction": loaded.predict(folder / "new.csv")}, answers(model)[["prediction"]])
    assert json.loads(loaded.explain(new_rows(), 7).to_json())["prediction"] == pytest.approx(
        model.predict(new_rows())[6]
    )


def with_named_ranges(table, model):
    """After a step that cuts, the rules name a number's range, as in "over 4.5 to 35.5"."""
    table = table.copy()
    for feature in model.rules.features:
        if feature.nominal and (values := table[feature.name]).dtype.kind in "fi":
            named = pd.Series("another range", table.index).mask(values.isna())
            for words in feature.categories:
                low, high = re.fullmatch(r"(?:over (\S+)|up)(?: to (\S+))?", words).groups()
                named[values.between(float(low or "-inf"), float(high or "inf"), "right")] = words
            table[feature.name] = named
    return table


def the_printed_rules_agree(draw, model, folder):
    # No reader of FURIA's stretched rules is written; its own tests apply them.
    if not has_rules(model) or draw.method == "furia":
        return
    text, rows = model.rules_as(), with_named_ranges(new_rows(), model)
    if is_card(draw):
        by_hand = pencil.card_answers(text, rows)
    elif "How the rules combine:" in text:
        by_hand = Printed(text).predict(rows, seen=with_named_ranges(draw.table(), model))
    else:
        conclusions = (words for _, words in pencil.deciding_lines(text, rows))
        by_hand = [re.search(r"outcome (?:is|=) (\S+)", words)[1] for words in conclusions]

    assert_same({"prediction": by_hand}, answers(model)[["prediction"]])


def sql_agrees(draw, model, folder):
    if has_rules(model):
        dialect, wanted = ["sqlite", "duckdb"][draw.seed % 2], answers(model)
        query = model.rules_as("sql", dialect=dialect, proba=wanted.shape[1] > 1)

        assert_same(in_database(dialect, query, new_rows()), wanted)


def pmml_agrees(draw, model, folder):
    if not is_card(draw) or not (shutil.which("java") or os.environ.get("CI") == "true"):
        return
    import jpmml_evaluator

    try:
        (folder / "card.pmml").write_text(model.rules_as("pmml"), "utf-8")
    except rulekit.InputError as refusal:
        assert draw.kind == "three" or not model.rules or "a step has cut" in str(refusal)
        return
    found = jpmml_evaluator.make_evaluator(str(folder / "card.pmml")).evaluateAll(new_rows())

    assert_same(found, answers(model))


def the_page_renders_and_its_calculator_agrees(draw, model, folder):
    if not has_rules(model):
        return
    # A step from elsewhere is never imported again, so its page needs new rows.
    needs_test = any("." in step for step in draw.steps) or draw.seed % 5 == 0
    test = draw.table(seed=draw.seed + 1) if needs_test else None
    html = model.report(draw.table(), folder / "page.html", test=test).html

    assert "How good it is" in html and not re.search(r"\b(nan|None)\b", without_pictures(html))
    if not (is_card(draw) and model.rules):
        return
    text, rows = model.rules_as(), with_named_ranges(new_rows(), model)
    wanted = answers(model)["prediction"]
    with opened(folder / "page.html", pictures=html.count("<img"), scripts=1) as page:
        for place in range(0, len(rows), 20):
            pencil.enter_case(page, model.fitted.card.look_ups.blocks, text, rows, place)
            answer = page.locator("[name=prediction]").inner_text()
            if has_classes(draw):
                assert answer == wanted[place]
            else:
                assert float(answer) == pytest.approx(wanted[place], 1e-5)


def without_pictures(html):
    return re.sub(r'src="data:[^"]*"', "", html)


def the_validation_renders(draw, model, folder):
    table = draw.table(seed=draw.seed + 1)

    found = model.validate(table, by="senior")

    assert not re.search(r"\b(nan|None)\b", without_pictures(found.html) + str(found))
    name = "accuracy" if has_classes(draw) else "rmse"
    figure = json.loads(found.to_json())["models"][0]["overall"][name]["value"]
    assert figure == pytest.approx(model.evaluate(table).scores[name])


def counts_act_as_the_expanded_table(draw, model, folder):
    if draw.choices.get("weights_are") != "counts":
        return
    table = draw.table()
    expanded = table.loc[table.index.repeat(table.pop("count"))].reset_index(drop=True)

    assert_same(answers(draw.fit(expanded, without=("weights", "weights_are"))), answers(model))


def the_order_of_the_rows_changes_nothing(draw, model, folder):
    if pages := [DEPEND_ON_ORDER[n] for n in (draw.method, *draw.steps) if n in DEPEND_ON_ORDER]:
        assert all(
            "order of the rows" in (METHOD_PAGES / page).read_text("utf-8") for page in pages
        )
        return
    shuffled = draw.table().sample(frac=1, random_state=0).reset_index(drop=True)

    assert_same(answers(draw.fit(shuffled)), answers(model))


def bounds_and_sets_agree_with_the_prediction(draw, model, folder):
    model.save(folder / "model.json")
    loaded, predicted = rulekit.load(folder / "model.json"), model.predict(new_rows())
    has_bounds = draw.method in WITH_BOUNDS and draw.params.get("vote") != "fitted"
    is_reweighted_card = is_card(draw) and "class_weight" in draw.params
    gives_probabilities = model.fitted.predictor.gives_probabilities
    for rule, works in {
        "dominance": has_bounds,
        "utility": gives_probabilities and not is_reweighted_card,
        0.8: gives_probabilities,
    }.items():
        asked = {"sets": rule, "bounds": rule == "dominance"}
        if not (works and has_classes(draw)):
            with pytest.raises(rulekit.InputError, match=r"\A.*\Z"):
                model.predict(new_rows(), **asked)
            continue
        found = model.predict(new_rows(), **asked)

        assert_same(loaded.predict(new_rows(), **asked), found)
        assert all(found.at[row, f"in_set_{name}"] for row, name in predicted.items())
        assert found.select_dtypes("number").stack().between(0, 1).all()


CHECKS = [
    the_saved_model_agrees,
    bounds_and_sets_agree_with_the_prediction,
    the_printed_rules_agree,
    sql_agrees,
    pmml_agrees,
    the_page_renders_and_its_calculator_agrees,
    the_validation_renders,
    counts_act_as_the_expanded_table,
    the_order_of_the_rows_changes_nothing,
]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_combination_works_or_is_refused_in_one_line(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "REPEATS", {})  # one cross-validation serves a page
    print(draw := drawn(seed))

    outcome = outcome_of(seed)

    if isinstance(outcome, rulekit.InputError):
        assert "\n" not in str(outcome)
        return
    for check in CHECKS:
        check(draw, outcome, tmp_path)


def test_most_combinations_work():
    refused = [seed for seed in SEEDS if isinstance(outcome_of(seed), rulekit.InputError)]

    assert len(refused) <= len(SEEDS) / 4


@pytest.mark.parametrize(
    ("method", "kind", "seed"),
    [("cart", "price", 432), ("ripper", "three", 1), ("furia", "two", 1), ("cart", "two", 83)],
)
def test_counts_where_they_once_differed_from_their_copies(method, kind, seed):
    draw = Draw(seed, method, kind, [], {}, {"weights": "count", "weights_are": "counts"})

    counts_act_as_the_expanded_table(draw, draw.fit(draw.table()), None)
