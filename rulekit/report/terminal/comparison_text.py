"""What `rulekit compare` prints: the methods on one table, and which to take."""

import re
from collections.abc import Iterator

import pandas as pd
from rich.console import Group, RenderableType
from rich.text import Text

from rulekit.decision import Decision
from rulekit.experiment.config.keys import Config
from rulekit.experiment.line_up import GUESSES
from rulekit.experiment.recommendation import Advice, by_hand
from rulekit.experiment.results import Results
from rulekit.report.notation import format_p, score_format
from rulekit.report.terminal.confusion import confusion_view
from rulekit.report.terminal.tables import text_table

_SHOWN = {"classification": ["accuracy", "balanced_accuracy"], "regression": ["rmse", "mae", "r2"]}
# Accuracy this many points above balanced accuracy means that small classes are being missed.
_LOPSIDED = 15


def comparison_view(results: Results, advice: Advice, width: int) -> Group:
    parts: list[RenderableType] = [_table(results, advice, width)]
    if results.config.positive:
        parts.append(Text(_on_the_positive_class(results.config)))
    if advice.tests:
        legend = (
            f"p: corrected t-test against {advice.order[0]}, with Holm's adjustment; "
            "* marks those shown to be worse, at 0.05."
        )
        if any(test.p_holm is None for test in advice.tests.values()):
            legend += " A gap that is the same on every fold allows no test, and counts as worse."
        parts.append(Text(f"{legend}\n"))
    parts.append(Text(" ".join(_sentences(results, advice))))
    counts = results.confusion(results.datasets[0], advice.method) if advice.method else None
    if counts is not None:
        parts += [Text(f"\n{advice.method} on the test rows", "bold"), confusion_view(counts)]
    return Group(*parts)


def _table(results: Results, advice: Advice, width: int) -> Group:
    order = [*advice.order, *(name for name in results.methods if name not in advice.order)]
    columns = {}
    for metric in dict.fromkeys([*_shown(results), results.metric]):
        scores = results.scores(metric).iloc[0]
        heading = metric.replace("balanced_accuracy", "balanced")
        columns[heading] = _written(metric, scores)
    for size in ("rules", "conditions", "leaves"):
        if size in results.metrics:
            columns[size] = results.scores(size).iloc[0].map("{:,.0f}".format, na_action="ignore")
    if advice.tests:
        marks = {name: "*" if name in advice.worse else " " for name in advice.tests}
        p_values = {
            name: format_p(test.p_holm) + marks[name] for name, test in advice.tests.items()
        }
        columns["p "] = pd.Series({advice.order[0]: "best "} | p_values)
    table = pd.DataFrame(columns, dtype=object).reindex(order).fillna("-").rename_axis("method")
    splits = results.manifest.datasets[0].splits
    how = f"mean of {splits} test folds" if splits > 1 else "one held-out test part"
    name = re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), results.metric_info().title)
    best = f"{'lowest' if results.metric == 'cost' else 'best'} {name}"
    return text_table(f"{results.datasets[0]}: {best} first ({how})", table, width)


def _shown(results: Results) -> list[str]:
    config = results.config
    if config.positive:
        return ["cost" if config.has_cost else "accuracy", "precision", "recall"]
    return _SHOWN[config.task]


def _on_the_positive_class(config: Config) -> str:
    words = f"Precision and recall are those of {config.positive!r}"
    decision = Decision.asked(config.positive, config.miss_cost, config.threshold)
    if not decision.threshold:
        return f"{words}."
    return (
        f"{words}, predicted from a probability of {100 * decision.threshold:.3g}%. Cost is in "
        f"false alarms per row, and a miss counts as {decision.cost_ratio:.4g}."
    )


def _written(metric: str, scores: pd.Series) -> pd.Series:
    style = score_format(metric, scores)
    return scores.map(lambda score: f"{score:{style}}", na_action="ignore")


def _sentences(results: Results, advice: Advice) -> Iterator[str]:
    if not advice.method:
        yield "No method that can be saved has finished, so none is recommended."
        return
    best, method = advice.order[0], advice.method
    scores = results.scores().iloc[0]
    written = _written(results.metric, scores)
    gap = f"{written[method]} against {written[best]}"
    handy = by_hand(results, method)
    readable = pd.notna(results.scores("rules").iloc[0][method])
    if not advice.tests:
        yield f"One split allows no test. Of the methods that can be saved, {method} scores best."
    elif method in advice.worse:
        yield f"All that can be saved are worse than {best}; the nearest is {method} ({gap})."
    elif method == best:
        reason = "can be applied by hand" if handy else "every smaller model is shown to be worse"
        yield f"Take {method}: it scores best, and {reason}."
    else:
        reason = "it can be applied by hand, and is" if handy else "the smallest model"
        yield f"Take {method}: {reason} not shown to be worse than {best} ({gap})."
        if scores[method] != scores[best]:
            yield "That does not show the two to be equal."
    if not readable:
        rules = results.scores("rules").iloc[0]
        rule_model = next((name for name in advice.order if rules[name] > 0), None)
        instead = f"; the best with rules is {rule_model}" if rule_model else ""
        yield f"It has no rules to read{instead}."
    for guess in set(GUESSES).intersection(advice.order).difference(advice.worse):
        answer = "the cheapest class" if results.config.has_cost else f"the {guess}"
        yield f"Beware: no model is shown to beat always answering with {answer}."
    if results.metric == "accuracy":
        balanced = results.scores("balanced_accuracy").iloc[0][method]
        if scores[method] - balanced > _LOPSIDED:
            yield "It often misses small classes; if they matter, add --metric balanced_accuracy."
