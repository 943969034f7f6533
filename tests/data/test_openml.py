"""OpenML, through the real openml package, against a loopback server."""

import hashlib
import re
import shutil
import sys

import pandas as pd
import pytest

from rulekit.data import DatasetSpec, Unavailable, expand, load_dataset, table
from rulekit.data.sources import download, openml_process
from rulekit.errors import InputError

API = "/api/v1/xml"
ARFF = """@relation toy
@attribute key numeric
@attribute ill {TRUE,FALSE}
@attribute x integer
@attribute spare numeric
@data
1,TRUE,1,0
2,?,2,0
3,FALSE,250,0
4,TRUE,3,0
5,FALSE,4,0
"""
SPLITS = (
    "@relation s\n@attribute type {TRAIN,TEST}\n@attribute rowid numeric\n"
    "@attribute repeat numeric\n@attribute fold numeric\n@data\n"
    "TRAIN,4,0,1\nTRAIN,3,0,1\nTEST,0,0,1\nTEST,1,0,1\nTEST,2,0,1\n"
    "TRAIN,0,0,0\nTRAIN,1,0,0\nTRAIN,2,0,0\nTEST,3,0,0\nTEST,4,0,0\n"
)


def tags(**values):
    return "".join(f"<oml:{name}>{value}</oml:{name}>" for name, value in values.items())


def document(root, body):
    return f'<oml:{root} xmlns:oml="http://openml.org/openml">{body}</oml:{root}>'


@pytest.fixture
def openml(server):
    description = tags(
        id=7,
        name="toy",
        version=1,
        description="Five rows",
        format="ARFF",
        url=f"{server.url}/toy.arff",
        parquet_url=f"{server.url}/toy.pq",
        default_target_attribute="ill",
        row_id_attribute="key",
        ignore_attribute="spare",
        md5_checksum=hashlib.md5(ARFF.encode()).hexdigest(),
    )
    parameters = '<oml:parameter name="number_folds">2</oml:parameter>' * 2
    procedure = tags(id=1, type="crossvalidation", data_splits_url=f"{server.url}/splits.arff")
    inputs = {
        "source_data": tags(data_set=tags(data_set_id=7, target_feature="ill")),
        "estimation_procedure": tags(estimation_procedure=procedure + parameters),
    }
    task = tags(task_id=3, task_type_id=1, task_type="Supervised Classification") + "".join(
        f'<oml:input name="{name}">{body}</oml:input>' for name, body in inputs.items()
    )
    suite = tags(id=99, main_entity_type="task", name="s", description="d", status="active")
    suite += tags(creation_date="2020", creator=1, tasks=tags(task_id=3) + tags(task_id=4))
    server.pages |= {
        f"{API}/data/7": document("data_set_description", description),
        f"{API}/task/3": document("task", task),
        f"{API}/study/99": document("study", suite),
        f"{API}/study/My-Suite": document("study", suite),
        "/toy.arff": ARFF,
        "/splits.arff": SPLITS,
    }
    return server


def test_a_data_set_is_fetched_once_and_only_the_cache_is_written(openml, monkeypatch, tmp_path):
    openml_process.stop()
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    data = load_dataset("openml:7")
    assert data.y.tolist() == ["TRUE", "FALSE", "TRUE", "FALSE"]
    assert data.X.to_dict("list") == {"x": [1, 250, 3, 4]}
    assert data.set_aside == (("key", "an id"), ("spare", "OpenML ignores it"))
    assert load_dataset("openml:7").content_hash == data.content_hash
    assert openml.asked == {f"{API}/data/7": 1, "/toy.arff": 1}
    left = {path.name for path in tmp_path.rglob("*")}
    assert left == {"cache", "rulekit-openml-7", "data.arff", "entry.json"}
    assert "openml" not in sys.modules


def test_a_task_has_its_official_splits_less_the_rows_without_a_class(openml):
    data = load_dataset("openml-task:3")
    rows = data.row_numbers - 1
    splits = [(s.repeat, s.fold, list(rows[s.train]), list(rows[s.test])) for s in data.splits]
    assert splits == [(0, 0, [0, 2], [3, 4]), (0, 1, [4, 3], [0, 2])]
    assert not [path for path in openml.cache.rglob("*") if ".pkl" in path.name]
    with pytest.raises(InputError, match="it is a classification task"):
        load_dataset("openml-task:3", task="regression")


def test_splits_of_another_table_are_refused(openml):
    openml.pages["/splits.arff"] += "TEST,5,0,0\nTRAIN,5,0,1\n"
    with pytest.raises(InputError, match="more than the 5 rows"):
        load_dataset("openml-task:3")


@pytest.mark.parametrize("name", ["99", "CC18", "My-Suite"])
def test_a_suite_expands_to_its_tasks(openml, monkeypatch, name):
    spec = DatasetSpec(name=f"openml-suite:{name}", optional=True)
    tasks = expand(spec)
    assert [(t.label, t.optional) for t in tasks] == [(f"openml-task:{n}", True) for n in (3, 4)]
    monkeypatch.setenv("RULEKIT_OFFLINE", "1")
    assert expand(spec) == tasks


def test_fetching_a_suite_fetches_its_tasks(openml, cli):
    done = cli("datasets", "fetch", "openml-suite:99")
    assert (done.status, done.out) == (2, "openml-task:3: cached\n")
    assert done.err.startswith("openml-task:4: cannot fetch it")


@pytest.mark.parametrize(
    ("path", "page", "message"),
    [
        (f"{API}/data/7", (412, document("error", tags(code=111, message="Unknown"))), "'Unknown'"),
        (f"{API}/data/7", (412, document("error", tags(code=112, message="Private"))), "'Private'"),
        (f"{API}/data/7", (503, "<html>Busy</html>"), "busy; try again later"),
        (f"{API}/data/7", "Sign in", "makes no sense"),
        ("/toy.arff", ARFF[:-12], "does not match its checksum"),
    ],
    ids=["unknown", "private", "busy", "another page", "cut"],
)
def test_a_failed_fetch_is_one_line_and_leaves_nothing(openml, path, page, message):
    openml.pages[path] = page
    with pytest.raises(Unavailable, match=f"^openml:7: cannot fetch it: .*{message}"):
        load_dataset("openml:7")
    assert not list(openml.cache.iterdir())


def test_the_recorded_responses(server, shared):
    def serve(path, file, **changes):
        body = (shared / "openml-responses" / file).read_bytes()
        for name, value in changes.items():
            body = re.sub(f"(<oml:{name}>)[^<]*".encode(), rf"\g<1>{value}".encode(), body)
        server.pages[path] = body

    sets = {1: "2-anneal", 10: "10-lymph", 61: "61-iris", 4136: "4136-dexter-sparse"}
    for number, folder in sets.items():
        urls = dict.fromkeys(["url", "parquet_url", "minio_url"], f"{server.url}/{number}.arff")
        serve(f"{API}/data/{number}", f"{folder}/description.xml", id=number, **urls)
        serve(f"/{number}.arff", f"{folder}/dataset.arff")
    serve(f"{API}/task/1", "task-1-anneal/task.xml", data_splits_url=f"{server.url}/splits")
    serve("/splits", "task-1-anneal/datasplits.arff")

    anneal = load_dataset("openml-task:1")
    assert (anneal.X.shape, anneal.X.isna().sum().sum()) == ((898, 38), 22_175)
    assert len(anneal.y.cat.categories) == 5
    assert (len(anneal.splits), *map(len, anneal.splits[0][2:])) == (10, 808, 90)
    assert sorted(row for split in anneal.splits for row in split.test) == list(range(898))
    assert load_dataset("openml:10").X.shape == (148, 18)
    assert load_dataset("openml:61").X.values.tolist() == load_dataset("iris").X.values.tolist()
    assert len(load_dataset("openml:4136").y) == 10


@pytest.mark.parametrize("lists_features", [True, False])
def test_parquet_gives_the_same_table_when_arff_is_not_served(openml, lists_features):
    header = "@relation t\n@attribute grade {low,high,mid}\n@attribute x numeric\n"
    arff = header + "@attribute ill {2,1}\n@data\nmid,1,1\n?,?,2\nlow,250,2\nhigh,3,1\n"
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical(["mid", None, "low", "high"], ["low", "high", "mid"], True),
            "x": [1, None, 250, 3],
            "ill": pd.Categorical(["1", "2", "2", "1"], ["2", "1"], True),
        }
    )
    if lists_features:
        frame = frame.astype({"grade": object, "ill": int})
        columns = {"grade": ["low", "high", "mid"], "x": [], "ill": [2, 1]}
        features = (
            tags(index=index, name=name, data_type="nominal" if values else "numeric")
            + "".join(tags(nominal_value=value) for value in values)
            for index, (name, values) in enumerate(columns.items())
        )
        body = "".join(tags(feature=feature) for feature in features)
        openml.pages[f"{API}/data/features/7"] = document("data_features", body)
    sums = (hashlib.md5(each.encode()).hexdigest() for each in (ARFF, arff))
    openml.pages[f"{API}/data/7"] = openml.pages[f"{API}/data/7"].replace(*sums)
    openml.pages |= {"/toy.arff": [arff, (404, "")], "/toy.pq": frame.to_parquet()}

    from_arff = load_dataset("openml:7")
    shutil.rmtree(openml.cache)
    from_parquet = load_dataset("openml:7")

    pd.testing.assert_frame_equal(from_parquet.X, from_arff.X)
    pd.testing.assert_series_equal(from_parquet.y, from_arff.y)
    assert load_dataset("openml:7").content_hash == from_arff.content_hash
    assert openml.asked["/toy.pq"] == 1


@pytest.mark.parametrize("lost", [1, 2, 5, 10])
def test_splits_that_are_cut_at_a_line_end_are_not_kept(openml, lost):
    cut = "".join(SPLITS.splitlines(keepends=True)[:-lost])
    openml.pages["/splits.arff"] = [cut] * 4 + [SPLITS]
    with pytest.raises(Unavailable, match="cut short"):
        load_dataset("openml-task:3")
    assert len(load_dataset("openml-task:3").splits) == 2


def test_the_one_split_of_a_holdout_is_checked_against_the_table(openml):
    path = f"{API}/task/3"
    openml.pages[path] = openml.pages[path].replace("crossvalidation", "holdout")
    lines = SPLITS.splitlines(keepends=True)
    openml.pages["/splits.arff"] = ["".join(lines[:-6]), "".join(lines[:-5])]
    with pytest.raises(Unavailable, match="cut short"):
        load_dataset("openml-task:3")
    assert len(load_dataset("openml-task:3").splits) == 1


def test_the_limit_on_rows_is_for_the_table_and_not_for_its_splits(openml, monkeypatch):
    monkeypatch.setattr(table, "ROWS", 5)
    assert len(load_dataset("openml-task:3").splits) == 2


def test_a_wrong_checksum_is_tried_again_and_a_deactivated_set_says_so(openml):
    path = f"{API}/data/7"
    status = tags(status="deactivated") + "<oml:url>"
    openml.pages[path] = openml.pages[path].replace("<oml:url>", status)
    openml.pages["/toy.arff"] = [ARFF[:-12], ARFF]
    for _ in ("fetched", "cached"):
        assert "deactivated" in " ".join(load_dataset("openml:7").notes)


def test_a_silent_server_meets_the_deadline(openml, monkeypatch):
    monkeypatch.setattr(download, "ANSWER_SECONDS", 0.2)
    openml.pages[f"{API}/data/7"] = None
    with pytest.raises(Unavailable, match="does not answer in time"):
        load_dataset("openml:7")


BUSY = (412, document("error", tags(code=107, message="Database")))


@pytest.mark.parametrize(
    "fault", [BUSY, (503, "<html>Busy</html>"), (503, "Busy"), ConnectionError], ids=repr
)
def test_a_busy_server_or_a_dropped_connection_is_tried_again(openml, fault):
    paths = [f"{API}/task/3", "/splits.arff", f"{API}/data/7", "/toy.arff"]
    for path in paths:
        of_a_file = fault is BUSY and path.endswith(".arff")
        openml.pages[path] = [(503, "") if of_a_file else fault] * 2 + [openml.pages[path]]
    assert len(load_dataset("openml-task:3").y) == 4
    # Nothing else is asked for, so no table is downloaded within the time for one answer.
    assert openml.asked == dict.fromkeys(paths, 3)


def test_an_unknown_id_and_a_closed_server_are_not_tried_again(openml, monkeypatch):
    monkeypatch.setattr(download, "RETRY_PAUSES", [None])  # a pause would raise
    with pytest.raises(Unavailable, match="makes no sense"):
        load_dataset("openml:8")
    openml.shutdown(), openml.server_close()
    for name in ("openml:7", "uci:5"):
        with pytest.raises(Unavailable, match="no connection"):
            load_dataset(name)


@pytest.mark.parametrize("name", ["openml:7", "openml-task:3"])
def test_the_encoding_that_the_message_advises_is_used(openml, name):
    content = ARFF.replace("TRUE", "sí").encode("cp1252")
    sums = (hashlib.md5(each).hexdigest() for each in (ARFF.encode(), content))
    openml.pages[f"{API}/data/7"] = openml.pages[f"{API}/data/7"].replace(*sums)
    openml.pages["/toy.arff"] = content
    with pytest.raises(InputError, match="--encoding"):
        load_dataset(name)
    assert load_dataset(DatasetSpec(name=name, encoding="cp1252")).y[0] == "sí"


def test_the_default_target_is_a_feature_of_a_task_with_another(openml):
    path = f"{API}/data/7"
    openml.pages[path] = openml.pages[path].replace(">ill<", ">x<")
    data = load_dataset("openml-task:3")
    assert (data.y.name, list(data.X)) == ("ill", ["x"])
