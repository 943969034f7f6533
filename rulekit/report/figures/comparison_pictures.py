"""The pictures of a comparison's tests, each with its caption."""

from collections.abc import Iterator

from rulekit.errors import InputError
from rulekit.report.figures.bayesian_figure import bayesian_picture, can_be_drawn
from rulekit.report.figures.cd_diagram import cd_caption, cd_diagram, diagram_tests
from rulekit.report.sections.document import Folded, Part, Picture
from rulekit.report.verdict import TEST_NAMES
from rulekit.stats import Comparison
from rulekit.stats.bayesian import MOST_PAIRS_DRAWN


def comparison_picture(comparison: Comparison, test: str | None = None) -> Picture:
    """By default the Bayesian test, if it was asked for, and else the test behind the verdict."""
    if test != "bayesian" and (test or comparison.rope is None):
        return Picture(cd_diagram(comparison, test), cd_caption(comparison, test), "cd")
    if comparison.rope is None:
        raise InputError("the Bayesian test needs a rope; add --rope, such as --rope 1.")
    if comparison.bayesian is None:
        need = "2 methods, and 2 data sets or the folds of one"
        raise InputError(f"the Bayesian test needs at least {need}.")
    if not can_be_drawn(comparison):
        limit = f"up to {MOST_PAIRS_DRAWN} pairs"
        raise InputError(
            f"the Bayesian test is drawn for {limit}; name a control, or fewer methods."
        )
    return bayesian_picture(comparison)


def diagram_parts(comparison: Comparison) -> Iterator[Part]:
    """The critical-difference diagram behind the verdict, and the others folded."""
    for place, test in enumerate(diagram_tests(comparison)):
        name = f"cd-{test.replace('_', '-')}" if place else "cd"
        picture = Picture(cd_diagram(comparison, test), cd_caption(comparison, test), name)
        yield Folded(f"The diagram of the {TEST_NAMES[test]}", [picture]) if place else picture
