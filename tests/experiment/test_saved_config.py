"""The config.yaml that every results folder holds, and its notices.txt."""

import shutil
from pathlib import Path

import pytest

import rulekit

pytestmark = pytest.mark.usefixtures("no_workers")

OWN = """\
from sklearn.dummy import DummyClassifier
class Own(DummyClassifier): pass
def hits(actual, predicted): return (actual == predicted).sum()
"""
CONFIG = """\
datasets: [../data/t.csv, iris]
methods: [c45, code.own.Own]
metrics: ["code/own.py:hits"]
cv: {splits: folds.csv}
published: {tables: [paper.csv]}
"""


def with_a_method_added(path):
    text = path.read_text().replace("methods:\n", "methods:\n- lda  # Ann's\n", 1)
    path.write_text(text)
    return text


@pytest.fixture
def study(write, cli):
    for name in ("data", "study/code"):
        Path(name).mkdir(parents=True)
    write("data/t.csv", "x,y\n" + "".join(f"{n % 7},{'ab'[n % 3 > 0]}\n" for n in range(150)))
    write("study/code/own.py", OWN)
    write("study/folds.csv", "fold,row\n" + "".join(f"{n % 2},{n}\n" for n in range(1, 151)))
    write("study/paper.csv", "dataset,c45\nt,60\niris,95\n")
    assert cli("run", write("study/mine.yaml", CONFIG)).status == 0


def test_a_colleague_adds_a_method_to_a_folder_that_was_sent(study, cli, no_workers):
    before = rulekit.Results("results/mine").scores()
    shutil.move("results/mine", "sent"), shutil.move("data/t.csv", "t.csv")
    shutil.rmtree("study"), Path("sent/store.sqlite").unlink()
    edited = with_a_method_added(Path("sent/config.yaml"))
    no_workers.clear()

    done = cli("run", "sent/config.yaml", "--methods", "lda")

    after = rulekit.Results("sent").scores()
    assert len(no_workers) == 4
    assert after[["c45", "Own"]].equals(before)
    assert after["lda"].notna().all()
    assert "Since the last run in sent: added lda.\n" in done.err
    assert Path("sent/config.yaml").read_text() == edited
    assert not Path("sent/inputs/inputs").exists()
    assert "Every score is as in sent." in cli("run", "sent").out
    assert cli("run", "sent-repeat/config.yaml").status == 0


def test_it_follows_the_config_until_it_is_edited(study, cli, write):
    saved = Path("results/mine/config.yaml")
    assert "0 jobs to compute" in cli("run", saved).err
    saved.write_bytes(saved.read_bytes().replace(b"\n", b"\r\n"))
    cli("run", write("study/mine.yaml", CONFIG.replace("[c45,", "[c45, knn,")))
    assert "- knn" in saved.read_text()
    edited = with_a_method_added(saved)

    done = cli("run", write("study/mine.yaml", CONFIG.replace(", code.own.Own", "")))

    assert saved.read_text() == edited
    assert "has edits, so it stays" in done.err
    assert cli("run", saved).status == 0


def test_a_reproduction_keeps_its_advice_in_the_folder(run, write):
    write("paper.csv", "dataset,brbcs\nglass,60\n")
    config = "datasets: [glass, zoo]\nmethods: [brbcs]\npublished: {tables: [paper.csv]}"

    done = run(config)

    assert len(done.err.splitlines()) == 2
    assert "notices.txt has" in done.err
    assert "glass: too rare" in Path("results/mine/notices.txt").read_text()
    assert done.out.rstrip().splitlines()[-1].startswith("mean")


def test_at_most_five_lines_of_notices_are_printed(run, write):
    for name in "abcd":
        write(f"{name}.csv", "x,y\n" + "".join(f"{n % 7},{name}{n % 2}\n" for n in range(30)))

    done = run("{datasets: [a.csv, b.csv, c.csv, d.csv], methods: [c45], cv: {folds: 2}}")

    assert len(done.err.splitlines()[:-2]) <= 5
    assert "d: 30 rows" not in done.err
    assert "d: 30 rows" in Path("results/mine/notices.txt").read_text()
