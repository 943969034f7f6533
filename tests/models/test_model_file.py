"""A damaged, foreign or oversized model file is refused in one line."""

import copy
import gzip
import json
import pickle

import pytest

import rulekit
from rulekit.model import file
from tests.models.tables import new_patients, patients_model


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def content_of(method, path, task="classification"):
    patients_model(method, task).save(path)
    return json.loads(path.read_text("utf-8"))


def changed(content, place, value):
    content = inner = copy.deepcopy(content)
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    return json.dumps(content)


@pytest.fixture
def refusal(cli, path):
    def refusal():
        done = cli("rules", path)
        assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
        assert str(path) in done.err
        assert len(done.err) < 500
        return done.err

    return refusal


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"a,b\n1,2\n",
        b"[]",
        b'{"name": "another program"}',
        b"[" * 100_000,
        pickle.dumps({"format": "rulekit-model"}),
        gzip.compress(b"{}"),
    ],
    ids=["empty", "table", "list", "foreign", "deep", "pickle", "gzip"],
)
def test_another_kind_of_file(content, path, refusal):
    path.write_bytes(content)

    assert "not a model file" in refusal()


def test_an_absent_file(refusal):
    assert "No such file" in refusal()


def test_a_file_cut_short(path, refusal):
    path.write_text(json.dumps(content_of("c45", path))[:900])

    assert "damaged" in refusal()


def test_a_later_format_version(path, refusal):
    path.write_text(changed(content_of("c45", path), ["format_version"], 5))

    assert "version is 5, and this rulekit reads up to 4; upgrade" in refusal()


@pytest.mark.parametrize(
    ("method", "place", "value", "words"),
    [
        ("c45", ["body", "rules", 0, "weight"], float("nan"), "finite"),
        ("c45", ["body", "rules", 0, "weight"], -1.0, "rule 1 must have a weight"),
        ("c45", ["body", "rules", 0, "consequent"], [1.0], "rule 1 must give each outcome"),
        ("c45", ["body", "rules", 0, "premise"], [[10**6]], "not listed"),
        ("c45", ["body", "conditions", 0, "feature"], "other", "not among the features"),
        ("c45", ["body", "conditions", 0, "kind"], "__import__('os')", "conditions.0"),
        ("c45", ["body", "conditions", 0, "typo"], 1, "typo"),
        ("c45", ["classes"], ["a", "a", "b"], "two classes have one name"),
        ("c45", ["label_type"], "integer", "labels"),
        ("c45", ["target"], ["x" * 10_000], "target"),
        ("cbrbcs", ["body", "conditions", 0, "below"], 0.0, "can't be applied"),
        ("cbrbcs", ["body", "conditions", 0, "centre"], float("inf"), "finite"),
        ("knn", ["method"], "this.Estimator", "no method"),
        ("knn", ["params", "k"], -1, "k can't be -1"),
        ("knn", ["body", "columns", 0], [1.0], "as long as the targets"),
        ("svm", ["body", "machine", "counts"], [2**31 - 1] * 3, "a matrix should be"),
        ("mlp", ["body", "inputs", 0, "feature"], 99, "reads no feature"),
    ],
)
def test_a_value_that_cannot_be(method, place, value, words, path, refusal):
    path.write_text(changed(content_of(method, path), place, value))

    assert words in refusal()


def places(value, place=()):
    """Every place in a JSON value, but only the first item of each list."""
    parts = value.items() if isinstance(value, dict) else []
    for key, part in enumerate(value[:1]) if isinstance(value, list) else parts:
        yield (*place, key)
        yield from places(part, (*place, key))


@pytest.mark.parametrize(
    ("method", "task"),
    [
        ("cbrbcs", "classification"),
        ("scorecard", "regression"),
        ("frnn-o", "classification"),
        ("svm", "regression"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_any_one_wrong_value_is_refused_or_harmless(method, task, path):
    content, rows, refused = content_of(method, path, task), new_patients(12)[:1], 0

    # All methods share the keys outside the body, so the quickest to apply stands for them.
    for place in (path for path in places(content) if path[0] == "body" or method == "svm"):
        for value in (None, [], -1, 1.7e308):
            path.write_text(changed(content, place, value))
            try:
                model = rulekit.load(path)
                str(model.explain(rows))
                for form in ("sql", "text") if method in ("cbrbcs", "scorecard") else ():
                    model.rules_as(form)
            except rulekit.InputError:
                refused += 1

    assert refused > 15


@pytest.mark.parametrize(("limit", "words"), [("MAX_BYTES", "MB"), ("MAX_VALUES", "100 values")])
def test_past_a_limit_nothing_is_read_or_written(limit, words, path, refusal, monkeypatch):
    model = patients_model("knn")
    model.save(path)
    before = path.read_bytes()
    monkeypatch.setattr(file, limit, 100)

    assert f"{words}, the limit of a model file" in refusal()
    with pytest.raises(rulekit.InputError, match="fewer rows"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_millions_of_tiny_values_are_refused_unparsed(path, refusal):
    path.write_text('{"format": "rulekit-model", "classes": [' + "0," * file.MAX_VALUES)

    assert "10,000,000 values" in refusal()


def test_a_small_file_of_endless_rules(path, refusal):
    content = content_of("brbcs", path)
    content["body"]["conditions"][0]["label"] = "x" * 100_000
    path.write_text(changed(content, ["body", "rules", 0, "premise"], [[0] * 20_000]))

    assert "characters to print" in refusal()


def test_a_file_that_an_editor_saved_still_opens(path):
    text = json.dumps(content_of("c45", path), indent=2, sort_keys=True)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")

    assert rulekit.load(path).rules_as() == patients_model("c45").rules_as()
