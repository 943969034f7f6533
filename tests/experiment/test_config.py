from pathlib import Path

import pytest

from rulekit.data import shipped
from rulekit.experiment.config.file import read_config
from rulekit.experiment.config.keys import Config, CrossValidation, DatasetEntry, MethodSpec
from rulekit.experiment.jobs.configured_method import read_methods

BASE = "datasets: [iris]\nmethods: [knn]\n"


def with_methods(methods):
    return f"datasets: [iris]\nmethods:\n  - lem2\n  - {methods}\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BASE + "contrl: knn", ["line 3", "'contrl'", "'control'"]),
        (BASE + "cv: {fold: 3}", ["line 3", "cv.fold", "'folds'"]),
        (BASE + "cv: {folds: 1}", ["cv.folds", "2"]),
        (BASE + "cv: {folds: 2.5}", ["cv.folds", "2.5"]),
        (BASE + "cv: {folds: true}", ["cv.folds", "number"]),
        (BASE + "cv: {folds: 60}", ["iris", "50 or fewer"]),
        (BASE + "cv: {folds: 1000, repeats: 10000}", ["2,000,000 jobs"]),
        (BASE + "control: c45", ["line 3", "'c45' is not among the methods"]),
        (BASE + "task: regresion", ["line 3", "'regression'"]),
        (BASE + "metric: rmse", ["line 3", "classification has no score 'rmse'"]),
        (BASE + "time_limit: 0", ["time_limit"]),
        (BASE + "keep: [prediction]", ["'predictions'"]),
        (BASE + "format_version: 5", ["newer rulekit"]),
        (BASE + "methods: [c45]", ["line 3", "'methods' is given twice"]),
        (BASE + "cv:\n\tfolds: 3", ["line 4", "indent with spaces"]),
        (BASE + "name: !!python/name:os.getcwd x", ["line 3", "tag"]),
        ("datasets: [irs]\nmethods: [knn]", ["line 1", "'iris'"]),
        ("datasets: [iris, IRIS]\nmethods: [knn]", ["listed twice"]),
        ("datasets: [{name: iris, ignore: [agee]}]\nmethods: [knn]", ["line 1", "'agee'"]),
        ("datasets: [absent.csv]\nmethods: [knn]", ["line 1", "absent.csv"]),
        ("task: classification\ndatasets: [diabetes]\nmethods: [knn]", ["regression"]),
        ("task: regression\ndatasets: [diabetes]\nmethods: [lem2]", ["line 3", "frnn-frs"]),
        ("datasets: []\nmethods: [knn]", ["line 1", "empty"]),
        ("datasets: [iris]", ["'methods' is missing"]),
        (BASE + "vary: {class_noise: [0, 10]}", ["line 3", "0.1 or 10%"]),
        (BASE + "vary: {class_noise: 0.1, missing: 0.1}", ["line 3", "just one of"]),
        (BASE + "vary: {class_noise: 0.1, test_rows: yes}", ["never changes test rows"]),
        (BASE + "vary: {train_share: [0, 1]}", ["no row to learn from"]),
        (BASE + "vary: {clas_noise: 0.1}", ["'class_noise'"]),
        (BASE + "task: regression\nvary: {class_noise: 0.1}", ["regression has none"]),
        (BASE + "cv: {folds: leave-one-out, repeats: 2}", ["remove `repeats`"]),
        (BASE + "positive: setosa", ["'Iris-setosa'"]),
        (BASE + "metric: cost", ["line 3", "`miss_cost`"]),
        (BASE + "cv:\n\xa0\xa0folds: 3", ["line 4", "no-break space"]),
        (BASE + "control:\xa0knn", ["line 3", "no-break space"]),
        (BASE + "control\u202f: knn", ["line 3", "no-break space"]),
        (BASE + "contrl: knn  # see:\xa0this", ["'control'"]),
        ("datasets: [iris]\nmethods:\n  -\xa0knn", ["line 3", "no-break space"]),
        ("datasets:\nmethods: [knn]", ["line 1", "empty"]),
        ("", ["not a config"]),
        (with_methods("cbrbc"), ["line 4", "'cbrbcs'"]),
        (with_methods("LEM2"), ["line 4", "is taken"]),
        (with_methods("{method: hlem2, params: {alfa: 0}}"), ["line 4", "'alpha'"]),
        (with_methods("{method: hlem2, alpha: 0}"), ["line 4", "params"]),
        (with_methods("{method: hlem2, params: {alpha: 0,05}}"), ["line 4", "0,05"]),
        (with_methods("{method: knn, params: {k: 0}}"), ["line 4", "k can't be 0"]),
        (with_methods("{method: knn, tune: {k: [1, -1]}}"), ["line 4", "k can't be -1"]),
        (with_methods("{method: svm, tune: {C: [1,000, 5]}}"), ["line 4", "1,000"]),
        (with_methods("{method: knn, params: {k: 1}, sweep: {k: [2]}}"), ["only one of"]),
        (with_methods("sklearn.tree.DecisionTreeClasifier"), ["'DecisionTreeClassifier'"]),
        (with_methods("sklearn.tree.DecisionTreeRegressor"), ["can't do classification"]),
        (with_methods("{method: sklearn.svm.SVC, params: {C: -1}}"), ["line 4", "'C'"]),
        (with_methods("{method: knn, skip: irs}"), ["line 4", "'iris'"]),
        (with_methods("absent.py:Mine"), ["line 4", "absent.py"]),
    ],
)
def test_a_bad_config_is_refused_in_one_line_before_any_work(run, text, words):
    done = run(text)

    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert done.err.startswith("mine.yaml")
    assert [word for word in words if word not in done.err] == []
    assert not Path("results").exists()


@pytest.mark.parametrize("spelling", ["1e-2", "1E-2", ".01", "+0.010", "1/100", "'0.01'", "1.0e-2"])
def test_a_number_means_the_number(write, spelling):
    config = write("a.yaml", with_methods(f"{{method: svm, params: {{gamma: {spelling}}}}}"))

    assert read_methods(read_config(config))[1].spec.params == {"gamma": 0.01}


@pytest.mark.parametrize("spelling", ["10", "010", "10.0", "1e1", "1_0", '"10"'])
def test_a_whole_number_means_the_number(write, spelling):
    assert read_config(write("a.yaml", BASE + f"cv: {{seed: {spelling}}}")).config.cv.seed == 10


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(write, encoding):
    text = BASE + "name: größe\n"
    Path("windows.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))

    assert read_config("windows.yaml").config == read_config(write("a.yaml", text)).config


def test_an_optional_key_left_blank_is_absent(write):
    def blank(keys, indent=""):
        optional = [key for key, field in keys.model_fields.items() if not field.is_required()]
        return "".join(f"{indent}{key}:\n" for key in optional if key not in ("cv", "path"))

    text = f"datasets:\n- path: a.csv\n{blank(DatasetEntry, '  ')}"
    text += f"methods:\n- method: knn\n{blank(MethodSpec, '  ')}"
    text += f"cv:\n{blank(CrossValidation, '  ')}{blank(Config)}"

    config = read_config(write("a.yaml", text)).config

    assert config == read_config(write("a.yaml", "datasets: a.csv\nmethods: knn")).config


def test_a_no_break_space_within_a_value_stays(write):
    config = read_config(write("a.yaml", BASE + "description: 5\xa0kg")).config

    assert config.description == "5\xa0kg"


def test_a_name_stays_as_typed(write):
    config = read_config(write("a.yaml", BASE + "name: 1.10")).config

    assert config.name == "1.10"


def test_aliases_cannot_blow_a_config_up(run):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]

    done = run("\n".join(["a0: &a0 x", *levels]))

    assert done.status == 2
    assert "fewer aliases" in done.err


@pytest.mark.parametrize("path", sorted(shipped.CONFIGS.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_config_is_valid_and_found_by_its_name(path):
    file = read_config(path.stem)

    assert file.config.name == path.stem
    assert len(read_methods(file)) == len(file.config.methods)


def test_an_unknown_config_names_the_nearest(cli):
    assert cli("run", "tabel4").err == "tabel4: no such config; did you mean 'table4'?\n"
