"""`help()` and `rulekit methods NAME` show each parameter and the paper, once."""

import inspect
import pydoc
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import Field
from rich.console import Console

import rulekit
from rulekit.cli.method_views import method_page
from rulekit.experiment.jobs.source_code import modules_under
from rulekit.methods import METHODS
from rulekit.methods.base import TableEstimator


@pytest.mark.parametrize("name", METHODS)
def test_help_shows_the_parameters_and_the_paper(name):
    for task in METHODS[name].tasks:
        estimator_class = METHODS[name].estimator_class(task)

        page = pydoc.plain(pydoc.render_doc(estimator_class)).partition("Method resolution")[0]
        assert "FieldInfo" not in page

        assert page.count(f"`{name}`: {METHODS[name].paper}") == 1
        for key, parameter in inspect.signature(estimator_class).parameters.items():
            assert page.count(f" {key} : default={parameter.default!r}\n") == 1


def test_the_command_says_each_thing_once():
    console = Console(width=200, record=True)
    console.print(method_page("cbrbcs-refined"))

    page = console.export_text()

    assert [page.count(text) for text in ("Jiao", "The price of size", "short, bells")] == [1, 1, 1]


def test_a_subclass_gets_its_own_parameters_and_not_its_parents_paper():
    class Mine(METHODS["c45"].estimator_class("classification")):
        def __init__(self, depth: Annotated[int, Field(description="How deep.")] = 3):
            self.depth = depth

    assert Mine.__doc__.endswith("\n\nParameters\n----------\ndepth : default=3\n    How deep.")
    assert Mine.__doc__.count("Parameters") == 1


def test_sections_written_by_hand_and_late_annotations_are_left_alone():
    class Documented(TableEstimator):
        """Mine.

        Parameters
        ----------
        depth : my own words
        """

    class Early(TableEstimator):
        """Mine."""

        def __init__(self, depth: "DefinedLater" = 3):  # noqa: F821
            self.depth = depth

    assert "my own words" in Documented.__doc__
    assert Early.__doc__ == "Mine."


def test_a_methods_code_does_not_take_in_the_table():
    root = Path(rulekit.__file__).parent.parent

    modules = modules_under(root, "rulekit.methods.neighbours.fnn", lambda name: "." in name)

    assert "rulekit.methods.parameters" in modules
    assert "rulekit.methods.table" not in modules
