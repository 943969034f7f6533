"""UCI, the cache and downloads, against a loopback server."""

import io
import json
import shutil
import zipfile

import pytest

from rulekit.data import DatasetSpec, Unavailable, load_dataset
from rulekit.data.sources import download
from rulekit.errors import InputError

CSV = "key,grade,x,level,note\n7,None,1.5,1,a\n8,Mild,?,2,b\n9,None,3,1,c\n"
ARCHIVE = "/static/public/102/thyroid+disease.zip"


def publish(server, targets=("grade",)):
    roles = {"key": "ID", "note": "Other", **dict.fromkeys(targets, "Target")}
    variables = [
        {"name": name, "role": roles.get(name, "Feature"), "type": kind}
        for name, kind in zip(
            ["key", "grade", "x", "level", "note"],
            ["Integer", "Categorical", "Continuous", "Categorical", "Categorical"],
            strict=True,
        )
    ]
    data = {"name": "Toy", "data_url": f"{server.url}/data.csv", "variables": variables}
    server.pages["/api/dataset?id=5"] = json.dumps({"status": 200, "data": data})
    server.pages["/data.csv"] = CSV


def test_roles_and_types_are_ucis_and_it_is_fetched_once(server, monkeypatch, cli):
    publish(server)
    assert cli("datasets", "fetch", "UCI:5").out == "uci:5: cached\n"
    data = load_dataset("uci:5")
    assert data.y.tolist() == ["None", "Mild", "None"]
    assert list(data.X) == ["x", "level"] and data.X["level"].tolist() == ["1", "2", "1"]
    assert data.X["x"].isna().tolist() == [False, True, False]
    assert data.source == "uci:5 (Toy)" and set(server.asked.values()) == {1}
    monkeypatch.setenv("RULEKIT_OFFLINE", "1")
    assert load_dataset("uci:5").content_hash == data.content_hash


def test_columns_of_one_name_are_numbered_and_keep_their_types(server):
    publish(server)
    page = "/api/dataset?id=5"
    server.pages[page] = server.pages[page].replace('"level"', '"x"')
    server.pages["/data.csv"] = CSV.replace("level", "x")
    data = load_dataset("uci:5")
    assert data.X.dtypes.astype(str).to_dict() == {"x": "float64", "x.1": "category"}
    assert "called x.1" in " ".join(data.notes)


def test_one_of_several_targets_has_to_be_chosen(server):
    publish(server, ["grade", "level"])
    with pytest.raises(InputError, match="the targets 'grade', 'level'; choose one"):
        load_dataset("uci:5")
    assert list(load_dataset(DatasetSpec(name="uci:5", target="level")).X) == ["x"]


@pytest.mark.parametrize("file", ["data.csv", "entry.json"])
def test_a_cut_download_is_fetched_anew_or_named(server, monkeypatch, file):
    publish(server)
    whole = load_dataset("uci:5").content_hash
    (path,) = server.cache.glob(f"*/{file}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with monkeypatch.context() as offline:
        offline.setenv("RULEKIT_OFFLINE", "1")
        with pytest.raises(Unavailable, match=r"uci-5\) is damaged.*rulekit datasets fetch uci:5"):
            load_dataset("uci:5")
    assert load_dataset("uci:5").content_hash == whole and server.asked["/data.csv"] == 2


@pytest.mark.parametrize(
    ("path", "page", "message"),
    [
        ("/api/dataset?id=5", '{"status": 404, "message": "Not there"}', "UCI says 'Not there'"),
        ("/api/dataset?id=5", '{"status": 200, "data": {"data_url": ""}}', "no CSV of it"),
        ("/api/dataset?id=5", "<html>Sign in</html>", "makes no sense"),
        ("/api/dataset?id=5", None, "does not answer in time"),
        ("/data.csv", (503, "Busy"), "HTTP status 503"),
        ("/data.csv", "<html>Sign in</html>", "a web page"),
        ("/data.csv", "Please\nwait\n", "not the table that UCI describes"),
    ],
)
def test_a_failed_fetch_is_one_line_and_leaves_nothing(server, monkeypatch, path, page, message):
    if page is None:
        monkeypatch.setattr(download, "ANSWER_SECONDS", 0.2)
    publish(server)
    server.pages[path] = page
    with pytest.raises(Unavailable, match=f"^uci:5: cannot fetch it: .*{message}"):
        load_dataset("uci:5")
    assert not list(server.cache.iterdir())


def test_a_download_that_breaks_off_is_not_kept(server):
    publish(server)
    server.withheld = 10
    with pytest.raises(Unavailable, match="broke off"):
        load_dataset("uci:5")


def test_a_cache_that_cannot_be_written_is_named(server):
    server.cache.touch()
    with pytest.raises(Unavailable, match="set RULEKIT_CACHE"):
        load_dataset("uci:5")


def archive(training, test):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as files:
        files.writestr("ann-train.data", training)
        files.writestr("ann-test.data", test)
    return stream.getvalue()


def row(age, label):
    return f"{age} {'0 ' * 15}.0006 0.015 0.12 0.082 0.146 {label}  \n"


def test_thyroid_comes_from_ucis_archive_and_the_cache_goes_first(server, monkeypatch, saved):
    server.pages[ARCHIVE] = archive(row(0.7, 3) * 3772, row(0.2, 1) * 3427)
    with pytest.raises(Unavailable, match="7,199 rows"):
        load_dataset("thyroid")
    server.pages[ARCHIVE] = archive(row(0.7, 3) * 3772, row(0.2, 1) * 3428)
    data = load_dataset(DatasetSpec(name="thyroid", test="own"))
    (split,) = data.splits
    assert set(data.y[split.train]) == {"3"} and set(data.X["age"][split.test]) == {0.2}
    monkeypatch.setenv("RULEKIT_DATA", str(saved("x,y\n1,a\n", "thyroid.arff.gz").parent))
    assert load_dataset("thyroid").content_hash == data.content_hash
    shutil.rmtree(server.cache)
    with pytest.raises(InputError, match="in RULEKIT_DATA"):
        load_dataset("thyroid")


def test_thyroid_is_the_same_table_from_either_place(server, monkeypatch, shared):
    with monkeypatch.context() as mirror:
        mirror.setenv("RULEKIT_DATA", str(shared / "data/mirror"))
        data = load_dataset("thyroid")
    lines = data.X.assign(y=data.y).to_csv(sep=" ", header=False, index=False).splitlines()
    server.pages[ARCHIVE] = archive("\n".join(lines[:3772]), "\n".join(lines[3772:]))
    assert load_dataset("thyroid").content_hash == data.content_hash
    assert server.asked[ARCHIVE] == 1


def test_thyroid_does_not_wait_for_a_silent_server(server, monkeypatch):
    monkeypatch.setattr(download, "SHORT_ANSWER_SECONDS", 0.1)
    server.pages[ARCHIVE] = None
    with pytest.raises(Unavailable, match=r"^thyroid: not bundled.*does not answer in time"):
        load_dataset("thyroid")
