"""Which edits to rulekit's own code discard stored jobs, and which a cluster notices."""

import shutil
import sys
from pathlib import Path

import pytest

import rulekit
from rulekit import api
from rulekit.experiment.jobs import source_code
from rulekit.experiment.jobs.job import run_group
from rulekit.methods import METHODS

PACKAGE = Path(rulekit.__file__).parent
ALL = {"c45", "lem2", "GaussianNB"}


@pytest.fixture
def edit(monkeypatch, tmp_path):
    """Add a comment to a module, in a copy of the package that the hashes then read."""
    copy = tmp_path / "copy" / "rulekit"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__", "bundle"))
    monkeypatch.setattr(rulekit, "__file__", str(copy / "__init__.py"))
    return lambda file: (copy / file).write_bytes((copy / file).read_bytes() + b"# edited\n")


def test_an_edit_discards_just_the_jobs_that_it_can_change(write, edit):
    methods = "c45, lem2, sklearn.naive_bayes.GaussianNB"
    config = write("a.yaml", f"datasets: [iris]\nmethods: [{methods}]\ncv: {{folds: 2}}")
    expected = {
        "presentation/plotting.py": set(),
        "cli/experiments.py": set(),
        "api.py": set(),
        "__init__.py": set(),
        "data/formats/workbook.py": set(),
        "experiment/results.py": set(),
        "experiment/config/claims.py": set(),
        "methods/belief/ecm.py": set(),
        "methods/baselines/c45.py": {"c45"},
        "methods/rough/lem2.py": {"lem2"},
        "data/values.py": ALL,
        "data/weights.py": ALL,
        "methods/base.py": ALL,
        "methods/training.py": ALL,
        "evaluation/scores.py": ALL,
        "experiment/jobs/scoring.py": ALL,
    }
    discarded, stored = {}, api.planned(config).keys
    for file in expected:
        edit(file)
        plan = api.planned(config)
        discarded[file], stored = (
            {group.method.label for group in plan.job_groups(stored)},
            plan.keys,
        )

    assert discarded == expected


def test_a_users_method_that_builds_on_rulekits_follows_their_code(write, edit):
    code = "import rulekit\nfrom sklearn.dummy import DummyClassifier as Mine\nrulekit.make_method"
    write("mine.py", code)
    config = write("a.yaml", "datasets: [iris]\nmethods: [mine.py:Mine]")
    before = api.planned(config).keys

    edit("methods/baselines/c45.py")

    assert before.isdisjoint(api.planned(config).keys)


@pytest.mark.parametrize("method", ["c45", "frbcs", "frnn-owa"])
def test_a_key_covers_every_module_of_methods_and_rules_that_a_job_runs(write, method):
    plan = api.planned(write("a.yaml", f"datasets: [iris]\nmethods: [{method}]"))
    group, ran = plan.job_groups(())[0], set()
    sys.setprofile(lambda frame, *_: ran.add(frame.f_globals.get("__name__")))
    try:
        run_group(group, plan.datasets[0])
    finally:
        sys.setprofile(None)

    own = f"rulekit.methods.{METHODS[method].module}"
    covered = source_code.deciding_modules(PACKAGE.parent, own).keys()
    covered |= source_code.deciding_modules(PACKAGE.parent, run_group.__module__).keys()
    assert own in ran
    assert {n for n in ran if str(n).startswith(("rulekit.methods", "rulekit.rules"))} <= covered


@pytest.mark.parametrize("file", ["methods/base.py", "rules/rule_set.py", "evaluation/scores.py"])
def test_a_dask_worker_with_other_code_refuses_jobs(edit, monkeypatch, file):
    pytest.importorskip("distributed")
    from rulekit.experiment.workers import cluster

    monkeypatch.setattr(cluster, "_installation_hash", cluster._installation_hash.__wrapped__)
    senders = cluster._installation_hash()
    edit(file)

    with pytest.raises(RuntimeError, match="versions differ"):
        cluster._run_on_worker(None, None, None, senders)
