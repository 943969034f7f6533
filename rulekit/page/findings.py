"""How good the held-out answers are, in sentences that need no statistics."""

import numpy as np

from rulekit.decision import Decision
from rulekit.page.held_out import HeldOut
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.wording import counted


def about_numbers(held: HeldOut) -> list[str]:
    actual = held.rows.values(None)
    errors, unaided = np.abs(held.predictions - actual), np.abs(actual - actual.mean())
    found = [
        f"Its prediction is off by {mean_text(errors.mean())} on average, and by at most "
        f"{mean_text(np.quantile(errors, 0.9))} in nine rows of ten.",
        f"Always guessing the mean would be off by {mean_text(unaided.mean())} on average.",
    ]
    if unaided.any():
        share = 1 - (errors @ errors) / (unaided @ unaided)
        part = percent(share) if share > 0 else "none"
        found.append(f"It accounts for {part} of the variation between rows (R² {share:.2f}).")
    return found


def about_classes(held: HeldOut) -> list[str]:
    sizes = held.rows.y.value_counts()
    right = np.array(held.classes, dtype=object)[held.predictions] == held.rows.y.to_numpy()
    return [
        f"It is right in {percent(right.mean())} of the rows. Always answering "
        f"{quoted(sizes.index[0])} would be right in {percent(sizes.iloc[0] / len(right))}."
    ]


def about_one_class(held: HeldOut, label: str) -> str:
    present, flagged, name = held.rows.values(label) > 0, held.flagged(label), quoted(label)
    if not present.any():
        return f"None of these rows is {name}; it says so of {counted(flagged.sum(), 'row')}."
    if not flagged.any():
        return f"It never answers {name}, and so misses {counted(present.sum(), 'such row')}."
    return (
        f"It answers {name} in {percent(flagged.mean())} of the rows, and is right in "
        f"{percent(present[flagged].mean())} of those. That finds "
        f"{percent(flagged[present].mean())} of all rows that are {name}."
    )


def about_ranking(held: HeldOut, label: str) -> list[str]:
    if not (gains := held.gains(label)):
        return []
    return [
        f"In the tenth of the rows that it ranks highest, {quoted(label)} is {gains.lift():.1f} "
        "times as common as in all.",
        f"Of two rows, one {quoted(label)} and one not, it ranks the right one higher "
        f"{percent(gains.auc)} of the time (AUC {gains.auc:.3f}); a coin would in 50%.",
    ]


def about_cost(held: HeldOut, label: str, decision: Decision) -> list[str]:
    if not (ratio := decision.cost_ratio):
        return []
    present, flagged = held.rows.values(label) > 0, held.flagged(label)
    cost = ratio * np.mean(present & ~flagged) + np.mean(flagged & ~present)
    return [
        f"With a miss at {ratio:.4g} and a false alarm at 1, it costs {100 * cost:.1f} for every "
        f"100 rows. Acting on no row would cost {100 * ratio * present.mean():.1f}, and on every "
        f"row {100 * (1 - present.mean()):.1f}."
    ]
