"""Generated ARFF files give the table that Weka reads."""

import base64
import random
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from rulekit.data import DatasetSpec, load_dataset

WEKA = Path("/usr/share/java/weka.jar")
BARE = ["a", "A", "b.", "NA", "1", "1.0", "007", "é", "x-y", "<5", "(0-1]"]
# No two differ in outer spaces alone, which rulekit ignores wherever it matches a category.
QUOTED = ["?", "", " z", "a b", "a,b", "50%", "it's", 'a "b"', "{c}", "a\\b", "a\tb", "a\nb"]
NUMBERS = ["0", "1", "-2.5", "1e3", ".5", "007", "+3", "1.250", "'4'"]
SEPARATORS = [",", ",", ", ", " ,", " ", "\t", ",,"]


def arff(rng):
    def word(label):
        if label in BARE and rng.random() < 0.8:
            return label
        quote = rng.choice("'\"")
        escapes = {"\\": "\\\\", quote: f"\\{quote}", "\t": "\\t", "\n": "\\n", "%": "\\%"}
        return quote + label.translate(str.maketrans(escapes)) + quote

    def joined(words):
        return "".join(rng.choice(separators) + word for word in words).lstrip(", \t")

    def cell(kind):
        if rng.random() < 0.1:
            return "?"
        return word(rng.choice(kind)) if kind else rng.choice(NUMBERS)

    separators = rng.choice([[","], [" "], SEPARATORS])
    labels = rng.choice([BARE, BARE + QUOTED])
    kinds = [rng.sample(labels, 4), None, rng.sample(labels, 3), None, ["p", "q"]]
    lines = ["% made up", "@RELATION r"]
    for place, kind in enumerate(kinds):
        text = f"{{{joined(map(word, kind))}}}" if kind else rng.choice(["real", "NUMERIC"])
        lines.append(f"@attribute\t{word(f'n {place}')} {text}{rng.choice(['', ' % note'])}")
    lines.append("@data")
    sparse, ends = rng.random() < 0.3, rng.choice([[""], ["", ",", " % it's", "%x", "\n", " "]])
    for row in range(8):
        cells = [*map(cell, kinds[:-1]), "pq"[row % 2]]
        given = [f"{n} {text}" for n, text in enumerate(cells) if n == 4 or rng.random() < 0.5]
        lines.append((f"{{{joined(given)}}}" if sparse else joined(cells)) + rng.choice(ends))
    return "\n".join(lines) + "\n"


def wekas_cell(word):
    if word.startswith("="):
        return base64.b64decode(word[1:]).decode()
    return None if word == "?" else float(word)


@pytest.mark.skipif(not (WEKA.is_file() and shutil.which("javac")), reason="needs Weka and a JDK")
def test_generated_files_give_wekas_table(tmp_path):
    rng, paths = random.Random(0), [tmp_path / f"{n}.arff" for n in range(150)]
    for path in paths:
        path.write_text(arff(rng), "utf-8")
    command = ["java", "-cp", WEKA, Path(__file__).with_name("WekaTable.java"), *paths]
    tables = subprocess.check_output(command, text=True).splitlines()
    for path, table in zip(paths, tables, strict=True):
        data = load_dataset(DatasetSpec(path=path, keep=[1, 2, 3, 4]))
        cells = data.X.assign(y=data.y).to_numpy(object).ravel()
        ours = [None if pd.isna(cell) else cell for cell in cells]
        assert ours == list(map(wekas_cell, table.split())), path.read_text("utf-8")
