"""The figures on which a model is signed off, each with its 95% interval where it has one.

They come as the plain data of `rulekit validate --json`. An undefined figure is None, and
`undefined` gives the reason.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.special import expit, logit

from rulekit.evaluation import curves
from rulekit.evaluation.intervals import FALSE_ALARMS, Estimate, Sample, around
from rulekit.evaluation.predictions import Predictions, Ranking
from rulekit.evaluation.scores import probability_scores, regression_scores

Figures = dict[str, Any]
THRESHOLDS = np.arange(1, 100) / 100
# With fewer rows of either kind, or of a number, a group is too small to judge.
FEWEST_EVENTS, FEWEST_ROWS = 20, 40
# With fewer rows of either kind, the spread of an AUC or of an error can't be estimated.
FEWEST_FOR_INTERVAL = 5
# With fewer rows, a number's bias and coverage are never flagged.
FEWEST_FOR_FLAGS = 10
# Up to this share, missing outcomes can't move a rate by as much as the margin below.
MOST_MISSING = 0.1
# Calibration is flagged beyond these: odds that are a quarter off, or a slope that is a fifth off.
LEVEL_MARGIN, SLOPE_MARGIN = math.log(1.25), 0.2
# For a number: the bias as a share of the RMSE, and the coverage of the intervals.
BIAS_MARGIN, INTERVAL, COVERAGE_MARGIN = 0.2, 0.9, 0.05
_LEAST_RISK = 1e-6
_TOO_FEW = f"there are under {FEWEST_FOR_INTERVAL} rows of one kind"


class Undefined(Exception):
    """The rows do not allow a figure."""


def figures(
    held: Predictions, sample: Sample, positive: str | None, inside: np.ndarray | None
) -> Figures:
    """All the figures of some rows, with the flags that they raise.

    For a number, `inside` marks the rows whose outcomes lie within their prediction intervals.
    """
    if not len(held):
        flags = {"too_small": True, "miscalibrated": False, "no_better_than_guessing": False}
        return {"rows": 0, **flags, "undefined": {}}
    if held.classes:
        found = _of_classes(held, sample, positive)
    else:
        found = _of_numbers(held, sample, inside)
    return found | {"no_better_than_guessing": _no_better_than_guessing(found, held, sample)}


def allowing_for_missing(found: Figures, held: Predictions, weights: np.ndarray) -> Figures:
    """The figures, without the flags that the missing outcomes could explain.

    `held` has all rows, with weight 0 where the outcome is missing; `weights` has every row's.
    """
    missing = 1 - held.weights.sum() / weights.sum() if found["rows"] else 0
    if missing <= MOST_MISSING + 1e-9:
        return found | {"inconclusive": False}

    def level_is_off(label: str) -> bool:
        """Whether the mean risk is off, even if the missing outcomes suit the model best."""
        expected = np.average(held.risk(label), weights=weights).clip(_LEAST_RISK, 1 - _LEAST_RISK)
        lowest = held.weights @ held.is_class(label) / weights.sum()
        nearest = np.clip(expected, lowest, lowest + missing)
        return bool(abs(logit(nearest) - logit(expected)) > LEVEL_MARGIN)

    def rejudged(part: Figures, label: str | None) -> Figures:
        was_off = "calibration_intercept" in part.get("flagged_figures", ())
        is_off = was_off and label is not None and level_is_off(label)
        flagged = ["calibration_intercept"] if is_off else []
        return part | {"miscalibrated": is_off, "flagged_figures": flagged}

    judged = rejudged(found, found.get("class"))
    if "classes" in found:
        each = {label: rejudged(part, label) for label, part in found["classes"].items()}
        judged["classes"] = each
        if "class" not in found:
            judged["miscalibrated"] = any(part["miscalibrated"] for part in each.values())
    if "quarters" in found:
        judged["quarters"] = [rejudged(part, None) for part in found["quarters"]]
    return judged | {"inconclusive": not judged["miscalibrated"]}


def _no_better_than_guessing(found: Figures, held: Predictions, sample: Sample) -> bool:
    """Whether the AUC is 0.5 or less, or the errors are those of the best constant answer or more.

    In few rows, or in one of several parts, the model must be worse beyond chance.
    """
    if area := found.get("auc"):
        gain = area["value"] - 0.5
        reach = math.inf if area["high"] is None else area["high"] - area["value"]
    else:
        if held.classes:
            commonest = np.bincount(held.outcomes, held.weights).argmax()
            gains = 1.0 * (held.predicted == held.outcomes) - (held.outcomes == commonest)
        else:
            mean = sample.mean(held.outcomes).value
            gains = (held.outcomes - mean) ** 2 - (held.outcomes - held.predicted) ** 2
        if not np.ptp(held.outcomes) or sample.size < FEWEST_FOR_INTERVAL:
            return False
        gain, _, high = sample.mean(gains)
        reach = high - gain
    if sample.tests == 1 and not found["too_small"]:
        return bool(gain <= 0)
    return gain < 0 and sample.surely_differs(Estimate(gain, gain - reach, gain + reach), 0, 0)


def _of_classes(held: Predictions, sample: Sample, positive: str | None) -> Figures:
    found: Figures = {
        "rows": len(held),
        "accuracy": _plain(sample.rate(held.outcomes == held.predicted)),
    }
    each = {}
    if len(held.classes) > 2 or positive is None:
        present = np.union1d(held.outcomes, held.predicted) if held.probabilities is None else None
        places = range(len(held.classes)) if present is None else present
        several = sample.among(len(places))
        each = {held.classes[k]: _of_one_class(held, several, held.classes[k]) for k in places}
        found["classes"] = each
    if positive is not None:
        return found | (each.get(positive) or _of_one_class(held, sample, positive))
    areas = [of_class["auc"]["value"] for of_class in each.values() if of_class["auc"]]
    return found | {
        "auc": _plain(float(np.mean(areas))) if areas else None,
        "brier": _plain(probability_scores(held).get("brier")),
        "too_small": len(held) < FEWEST_ROWS,
        "miscalibrated": any(of_class["miscalibrated"] for of_class in each.values()),
        "undefined": {} if areas else {"auc": next(iter(each.values()))["undefined"]["auc"]},
    }


def differences(
    one: Predictions, other: Predictions, sample: Sample, positive: str | None
) -> Figures:
    """The figures of model `one` minus those of `other`, on the same rows."""
    if one.classes:
        return _class_differences(one, other, sample, positive)
    return _number_differences(one, other, sample)


def _class_differences(
    one: Predictions, other: Predictions, sample: Sample, positive: str | None
) -> Figures:
    known = [positive] if positive else [c for c in one.classes if c in other.classes]
    labels = [label for label in known if _has_enough_of_both(one.is_class(label), sample)]
    if not labels:
        return _too_few_for("auc", "brier", "accuracy")

    def auc() -> Estimate:
        area_gaps, influence_gaps = [], []
        for label in labels:
            (area, influence), (other_area, other_influence) = (
                _auc_and_influence(_risk(model, label), model.is_class(label), sample)
                for model in (one, other)
            )
            area_gaps.append(area - other_area)
            influence_gaps.append(influence - other_influence)
        return sample.estimate(np.mean(area_gaps), np.mean(influence_gaps, axis=0))

    def brier() -> Estimate:
        if positive is None:
            raise Undefined("no positive class is named")
        first, second = (
            (_risk(model, positive) - model.is_class(positive)) ** 2 for model in (one, other)
        )
        return sample.mean(first - second)

    def accuracy() -> Estimate:
        first, second = (model.outcomes == model.predicted for model in (one, other))
        return sample.mean(first.astype(float) - second)

    return _defined_figures({"auc": auc, "brier": brier, "accuracy": accuracy})


def _number_differences(one: Predictions, other: Predictions, sample: Sample) -> Figures:
    if sample.size < FEWEST_FOR_INTERVAL:
        return _too_few_for("rmse", "mae")
    errors = [model.predicted - model.outcomes for model in (one, other)]
    rmse = [math.sqrt(sample.mean(error**2).value) for error in errors]
    influence = [
        (error**2 - root**2) / (2 * (root or 1) * sample.total)
        for error, root in zip(errors, rmse, strict=True)
    ]
    return {
        "rmse": _plain(sample.estimate(rmse[0] - rmse[1], influence[0] - influence[1])),
        "mae": _plain(sample.mean(np.abs(errors[0]) - np.abs(errors[1]))),
    }


def _too_few_for(*names: str) -> Figures:
    return dict.fromkeys(names) | {"undefined": dict.fromkeys(names, _TOO_FEW)}


def _of_one_class(held: Predictions, sample: Sample, label: str) -> Figures:
    """The figures of one class against the rest. A row of that class is an `event`."""
    event, flagged = held.is_class(label), held.predicted == held.classes.index(label)

    def rate_among(rows: np.ndarray, hits: np.ndarray) -> Estimate:
        if not rows.any():
            raise Undefined("there are no such rows")
        return sample.at(rows).rate(hits[rows])

    def auc() -> Estimate | float:
        found = sample.estimate(*_auc_and_influence(_risk(held, label), event, sample))
        # DeLong's variance is also 0 where the classes happen to be parted perfectly.
        if not _has_enough_of_both(event, sample) or np.isclose(abs(found.value - 0.5), 0.5):
            return float(np.clip(found.value, 0, 1))
        return Estimate(*np.clip(found, 0, 1).tolist())

    def ks() -> float:
        ranking = Ranking.of(_risk(held, label), _require_both_kinds(event), sample.weights)
        positives, negatives = (weights.cumsum() / weights.sum() for weights in ranking)
        return float(np.abs(positives - negatives).max())

    found = _defined_figures(
        {
            "rate": lambda: sample.rate(event),
            "mean_risk": lambda: sample.mean(_risk(held, label)).value,
            "auc": auc,
            "ks": ks,
            "brier": lambda: sample.mean((_risk(held, label) - event) ** 2),
            "observed_over_expected": lambda: _observed_over_expected(
                _risk(held, label), event, sample
            ),
            "calibration_slope": lambda: _calibration(
                _risk(held, label), event, sample, slope=True
            ),
            "calibration_intercept": lambda: _calibration(
                _risk(held, label), event, sample, slope=False
            ),
            "flagged_rate": lambda: sample.rate(flagged),
            "miss_rate": lambda: rate_among(event, ~flagged),
            "false_alarm_rate": lambda: rate_among(~event, flagged),
        }
    )
    found["gini"] = found["auc"] and {
        end: None if area is None else 2 * area - 1 for end, area in found["auc"].items()
    }
    if not found["gini"]:
        found["undefined"]["gini"] = found["undefined"]["auc"]
    tests = ("calibration_intercept", 0, LEVEL_MARGIN), ("calibration_slope", 1, SLOPE_MARGIN)
    off = [
        name
        for name, ideal, margin in tests
        if found[name] and sample.surely_differs(Estimate(**found[name]), ideal, margin)
    ]
    if found["mean_risk"] and not found["calibration_intercept"]:
        # All rows are of one kind, so there is no intercept. The model's chance of that decides.
        risk = _risk(held, label)
        chances = np.abs(np.where(event, risk, 1.0 - risk)).clip(_LEAST_RISK)
        log_chance = sample.mean(np.log(chances)).value * sample.size
        is_unlikely = log_chance < math.log(FALSE_ALARMS / 2 / sample.tests)
        off = ["calibration_intercept"] if is_unlikely else []
    sizes = (sample.weights @ rows if sample.counts else rows.sum() for rows in (event, ~event))
    counts = {
        "class": label,
        "rows": len(held),
        "events": int(event.sum()),
        "too_small": bool(min(sizes) < FEWEST_EVENTS),
    }
    return counts | found | {"miscalibrated": bool(off), "flagged_figures": off}


def curves_of(held: Predictions, sample: Sample, label: str) -> Figures:
    """Bands of risk, and the decision curve (Vickers and Elkin 2006)."""
    if held.probabilities is None:
        return {}
    risk, event = held.risk(label), held.is_class(label)
    bands = []
    for rows in curves.bands(held, risk):
        band = sample.at(rows)
        mean_risk, rate = band.mean(risk[rows]).value, band.rate(event[rows])
        bands.append({"rows": len(rows), "mean_risk": mean_risk, "rate": _plain(rate)})
    benefits, of_all = curves.net_benefits(held, label, THRESHOLDS)
    points = zip(THRESHOLDS.tolist(), benefits.tolist(), of_all.tolist(), strict=True)
    curve = [
        {"threshold": threshold, "net_benefit": benefit, "treat_all": treat_all}
        for threshold, benefit, treat_all in points
    ]
    return {"calibration": bands, "decision_curve": curve}


def quarters(held: Predictions, sample: Sample, inside: np.ndarray | None) -> list[Figures]:
    """For a number, the figures of each quarter of the predictions. Equal ones stay together."""
    edges = curves.quantiles(held.predicted, held, [0.25, 0.5, 0.75])
    places = np.searchsorted(edges, held.predicted)
    each, sample = (places == place for place in np.unique(places)), sample.among(4)
    return [
        _of_numbers(held.at(r), sample.at(r), None if inside is None else inside[r]) for r in each
    ]


def _of_numbers(held: Predictions, sample: Sample, inside: np.ndarray | None) -> Figures:
    errors = held.predicted - held.outcomes

    def r2() -> float:
        if np.isnan(value := regression_scores(held)["r2"]):
            raise Undefined("all outcomes are equal")
        return value

    def coverage() -> Estimate:
        if inside is None:
            raise Undefined("this model gives no intervals")
        return sample.rate(inside)

    found = _defined_figures(
        {
            "mean_prediction": lambda: sample.mean(held.predicted).value,
            "mean_outcome": lambda: sample.mean(held.outcomes),
            "rmse": lambda: Estimate(*np.sqrt(np.maximum(sample.mean(errors**2), 0)).tolist()),
            "mae": lambda: sample.mean(np.abs(errors)),
            "r2": r2,
            "bias": lambda: sample.mean(errors),
            "coverage": coverage,
        }
    )
    is_small = sample.size < FEWEST_ROWS
    off = []
    if sample.surely_differs(Estimate(**found["bias"]), 0, BIAS_MARGIN * found["rmse"]["value"]):
        off.append("bias")
    if inside is not None:
        share = found["coverage"]["value"]
        chance = around(share, math.sqrt(INTERVAL * (1 - INTERVAL) / sample.size))
        if share < INTERVAL and sample.surely_differs(chance, INTERVAL, COVERAGE_MARGIN):
            off.append("coverage")
    if sample.size < FEWEST_FOR_FLAGS:
        off = []
    if sample.size < FEWEST_FOR_INTERVAL:
        for name in ("mean_outcome", "rmse", "mae", "bias"):
            found[name] = _plain(found[name]["value"])
    counts = {"rows": len(held), "too_small": is_small}
    return counts | found | {"miscalibrated": bool(off), "flagged_figures": off}


def _defined_figures(makers: Mapping[str, Callable[[], Estimate | float]]) -> Figures:
    """Computes each figure. One that is `Undefined` is None, with its reason under "undefined"."""
    found: Figures = {}
    undefined = {}
    for name, make in makers.items():
        try:
            found[name] = _plain(make())
        except Undefined as reason:
            found[name], undefined[name] = None, str(reason)
    return found | {"undefined": undefined}


def _plain(figure: Estimate | float | None) -> dict[str, float | None] | None:
    """A figure as JSON has it: its value, and the ends of its interval if it has one."""
    if isinstance(figure, Estimate):
        return dict(figure._asdict())
    return None if figure is None else {"value": float(figure), "low": None, "high": None}


def _risk(held: Predictions, label: str) -> np.ndarray:
    if held.probabilities is None:
        raise Undefined("there are no probabilities, or too many classes to keep them")
    return held.risk(label)


def _has_enough_of_both(event: np.ndarray, sample: Sample) -> bool:
    return all(
        rows.any() and sample.at(rows).size >= FEWEST_FOR_INTERVAL for rows in (event, ~event)
    )


def _require_both_kinds(event: np.ndarray) -> np.ndarray:
    if event.all() or not event.any():
        raise Undefined("all rows are of one class")
    return event


def _auc_and_influence(
    risk: np.ndarray, event: np.ndarray, sample: Sample
) -> tuple[Any, np.ndarray]:
    """The AUC, and each row's influence on it (DeLong et al. 1988)."""
    _, level = np.unique(risk, return_inverse=True)
    events, others = (
        np.bincount(level, sample.weights * rows) for rows in (_require_both_kinds(event), ~event)
    )
    beats = (others.cumsum() - others / 2) / others.sum()
    beaten = 1 - (events.cumsum() - events / 2) / events.sum()
    area = beats @ events / events.sum()
    # A sample's variance has n - 1.
    units = [
        math.sqrt(n * max(n - 1, 1)) if sample.counts else n for n in (events.sum(), others.sum())
    ]
    return area, np.where(
        event, (beats[level] - area) / units[0], (beaten[level] - area) / units[1]
    )


def _observed_over_expected(risk: np.ndarray, event: np.ndarray, sample: Sample) -> Estimate:
    observed, expected = sample.mean(event), sample.mean(risk).value
    if not (observed.value and expected):
        raise Undefined("there is no such outcome, or none was expected")
    spread = math.exp((observed.high - observed.value) / observed.value)
    ratio = observed.value / expected
    return Estimate(ratio, ratio / spread, ratio * spread)


def _calibration(risk: np.ndarray, event: np.ndarray, sample: Sample, *, slope: bool) -> Estimate:
    """A logistic regression on logit(risk): its slope, or its intercept with the slope at 1."""
    _require_both_kinds(event)
    levels, level = np.unique(risk, return_inverse=True)
    rows, events = np.bincount(level, sample.weights), np.bincount(level, sample.weights * event)
    logits = logit(levels.clip(_LEAST_RISK, 1 - _LEAST_RISK))
    if slope:
        of_events, of_others = logits[level[event]], logits[level[~event]]
        if of_events.min() >= of_others.max() or of_others.min() >= of_events.max():
            raise Undefined("all risks are equal, or they part the classes perfectly")
        design, offset = np.vstack([np.ones(len(levels)), logits]), np.zeros(len(levels))
    else:
        design, offset = np.ones((1, len(levels))), logits
    # Newton's method, with each step limited to 1 so that it can't overshoot.
    coefficients = np.zeros(len(design))
    for _ in range(200):
        fitted = expit(coefficients @ design + offset)
        inverse = np.linalg.pinv((design * (rows * fitted * (1 - fitted))) @ design.T)
        step = inverse @ design @ (events - rows * fitted)
        coefficients += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-8:
            break
    if sample.is_simple:
        return around(coefficients[-1], math.sqrt(inverse[-1, -1]))
    return sample.estimate(
        coefficients[-1], (inverse[-1] @ design)[level] * (event - fitted[level])
    )
