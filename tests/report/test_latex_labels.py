"""A method's `latex` label reaches LaTeX as it is, and nothing else does."""

import pytest

import rulekit
from rulekit.experiment.config.file import read_config
from rulekit.experiment.report.writing import write_reports
from rulekit.presentation.document import ReportTable
from rulekit.presentation.latex import latex_table

LABELS = {"knn": r"$\gamma_1=0$"}


def test_only_a_method_gets_its_label():
    scores = ReportTable(["data set", "knn†", "$x$"], [["knn", "1", "2"]])
    settings = ReportTable(["method", "is"], [["knn", "knn"]], names=2)

    assert r"data set & {$\gamma_1=0$$^\dagger$} & \$x\$" in latex_table(scores, "a", LABELS)
    assert "knn & 1 & 2" in latex_table(scores, "a", LABELS)
    assert r"{$\gamma_1=0$} & knn" in latex_table(settings, "a", LABELS)


def test_the_label_goes_from_the_config_to_latex_alone(tmp_path, no_workers):
    config, out = tmp_path / "c.yaml", tmp_path / "out"
    config.write_text(
        r"{datasets: iris, cv: {folds: 2}, methods: [{method: knn, latex: '$\gamma_1=0$'}, lda]}"
    )
    results = rulekit.run(config, out, jobs=1)

    [page] = write_reports(out, [(results, results.compare(), [])])

    assert LABELS["knn"] in (out / "report/scores.tex").read_text()
    assert "gamma_1" not in page.read_text("utf-8").partition("To repeat the run</h2>")[0]
    assert read_config(out / "config.yaml").config.methods[0].latex == LABELS["knn"]
    assert results.only({"knn": "Nearest"}).latex_labels == {}


def test_a_label_that_yaml_has_garbled_is_refused(tmp_path):
    (tmp_path / "c.yaml").write_text(r'{datasets: iris, methods: {method: knn, latex: "$\beta$"}}')

    with pytest.raises(rulekit.InputError, match="single quotes"):
        read_config(tmp_path / "c.yaml")
