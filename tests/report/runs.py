"""Results folders with scores of a test's choosing, planned and written by the real engine."""

import numpy as np

from rulekit import api
from rulekit.experiment.config.values import yaml_text
from rulekit.experiment.jobs.job import Outcome
from rulekit.experiment.saving.folder import Folder
from rulekit.experiment.saving.store import open_store

ROWS = 100
AWKWARD = [
    "<script>alert(1)</script>",
    "50% & $x_1$ #2 {a} ~^",
    "\\input{/etc/hostname}",
    "[a](b) *c* | `d` _e_",
    "--> \"q\" 'x'' &amp;.",
    "Demšar ø α ± 决策树",
    "sklearn.ensemble.HistGradientBoostingClassifier",
    "=1+1",
]


def write_config(home, datasets, methods, sweeps=(), /, **keys):
    """A config beside its data. `sweeps` gives the values of those methods that have one."""
    home.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{row % 17},{row % 7},{row % 2}\n" for row in range(ROWS))
    for place in range(len(datasets)):
        (home / f"data{place}.csv").write_text(f"x,z,y\n{rows}".replace("\n0,", f"\n{place}.5,"))
    content = {
        "datasets": [{"path": f"data{n}.csv", "name": name} for n, name in enumerate(datasets)],
        "methods": [
            {"method": "sklearn.ensemble.BaggingClassifier", "name": name}
            | {"params": {"random_state": place}}
            | ({"sweep": {"n_estimators": sweeps[name]}} if name in sweeps else {})
            for place, name in enumerate(methods)
        ],
        "cv": {"folds": 2},
    }
    for method in content["methods"] if keys.get("task") == "regression" else ():
        method["method"] = "sklearn.ensemble.BaggingRegressor"
    (home / "trial.yaml").write_text(yaml_text(content | keys), "utf-8")
    return home / "trial.yaml"


def made_up_run(home, scores, *, rules=(), curves=(), wobble=0.0, search=(), **keys):
    """`write_scores` for a config of the table's own data sets and methods, with more `keys`."""
    sweeps = {method: list(curves[method]) for method in curves}
    config = write_config(home, list(scores.index), list(scores), sweeps, **keys)
    return write_scores(config, scores, rules, curves, wobble, search)


def write_scores(config, scores, rules=(), curves=(), wobble=0.0, search=()):
    """`scores` is data sets by methods, in percent, and NaN fails that job.

    `rules` gives a method's size. `curves` gives, for a swept method, what each value adds to its
    score. The folds' scores differ by about `wobble`, around the mean that was asked for.
    """
    plan, curves, random = api.planned(config), dict(curves), np.random.default_rng(0)
    noise = {}
    outcomes = {}
    for dataset, configured, split, setting, key, _ in plan.jobs:
        method = configured.label
        if (dataset.name, method) not in noise:
            drawn = random.normal(0, wobble, len(dataset.splits))
            noise[dataset.name, method] = drawn - drawn.mean()
        score = scores.at[dataset.name, method] + noise[dataset.name, method][split.fold]
        added = curves[method][setting["n_estimators"]] if setting else 0
        figures = {"rules": rules[method]} if method in rules else {}
        if plan.config.task == "regression":
            figures |= {"rmse": score + added, "mae": 0.8 * score}
        else:
            figures |= {"accuracy": (score + added) / 100, "f1": 1 - score / 100}
        outcomes[key] = Outcome("ok", figures, "", 0.25, 0.01, search=list(search))
        if np.isnan(score):
            outcomes[key] = Outcome("error", error="ValueError: <b>no</b> 100% luck")
    out = config.parent / "results"
    out.mkdir(exist_ok=True)
    with open_store(out) as store:
        return Folder(out, plan, store, force=False).write(outcomes, "", lambda results, path: None)
