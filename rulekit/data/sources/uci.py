"""The UCI repository: a set's CSV by its id, and the original files of thyroid."""

import csv
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterable
from itertools import count
from pathlib import Path, PurePosixPath

from rulekit.data import table as limits
from rulekit.data.formats.files import open_table
from rulekit.data.sources import download as fetching
from rulekit.data.sources.download import About, FetchError, download, obtain
from rulekit.data.spec import ReadOptions
from rulekit.data.table import Table
from rulekit.presentation.wording import listed

_SERVER = "https://archive.ics.uci.edu"
_THYROID_FLAGS = (
    "sex on_thyroxine query_on_thyroxine on_antithyroid_medication sick pregnant thyroid_surgery "
    "i131_treatment query_hypothyroid query_hyperthyroid lithium goitre tumor hypopituitary psych"
)
_THYROID_ATTRIBUTES = [
    "age numeric",
    *(f"{name} {{0,1}}" for name in _THYROID_FLAGS.split()),
    *(f"{name} numeric" for name in ("TSH", "T3", "TT4", "T4U", "FTI")),
    "class {1,2,3}",
]


def server() -> str:
    return (os.environ.get("RULEKIT_UCI_URL") or _SERVER).rstrip("/").removesuffix("/api/dataset")


def dataset_table(identifier: int, encoding: str | None) -> Table:
    label = f"uci:{identifier}"
    options = ReadOptions(header=1, data_from=2, separator=",", decimal=".", encoding=encoding)

    def fetch(folder: Path) -> About:
        download(f"{server()}/api/dataset?id={identifier}", page := folder / "page")
        about = _description(page.read_bytes())
        page.unlink()
        download(about.pop("url"), folder / "data.csv")
        about["renamed"] = _rename_repeated_columns(folder / "data.csv")
        rows = about.pop("rows")
        table = open_table(folder / "data.csv", options, "its CSV").whole()
        if not len(table) or (about["roles"] and not about["roles"].keys() & table.column_names):
            raise FetchError("its CSV is not the table that UCI describes; try again later")
        return about | {"described_rows": rows if rows != len(table) else None}

    folder, about = obtain(label, server(), fetch)
    table = open_table(folder / "data.csv", options, f"{label} ({about['name']})")
    roles = {name: role for name, role in about["roles"].items() if name in table.names}
    reasons = {"ID": "an id", "Other": "no feature, says UCI"}
    table.unused = {name: reasons[role] for name, role in roles.items() if role in reasons}
    table.nominal = set(about["nominal"]) & set(table.names)
    table.declare_targets([name for name, role in roles.items() if role == "Target"])
    if renamed := about.get("renamed"):
        table.note(f"its header repeats names; the later columns are called {listed(renamed)}.")
    if about["described_rows"]:
        table.note(
            f"UCI describes {about['described_rows']:,} rows, but its CSV has another number."
        )
    return table


def _distinct(names: Iterable[str]) -> list[str]:
    """A second `x` becomes `x.1`, as in pandas and so in UCI's own client."""
    names = [name.strip(" \t") for name in names]
    taken, seen, distinct = set(names), set(), []
    for name in names:
        new = name
        if name and name in seen:
            new = next(f"{name}.{n}" for n in count(1) if f"{name}.{n}" not in taken)
        taken.add(new)
        seen.add(name)
        distinct.append(new)
    return distinct


def _rename_repeated_columns(file: Path) -> list[str]:
    """Make the header's names distinct, as the user can't edit a download. Gives the new ones."""
    # As Latin-1, text in any encoding comes back unchanged.
    with file.open(encoding="latin-1", newline="") as stream:
        header = stream.readline(limits.LINE_CHARACTERS)
    mark = "\xef\xbb\xbf" if header.startswith("\xef\xbb\xbf") else ""
    try:
        names = next(csv.reader([header.removeprefix(mark)]), [])
    except csv.Error:
        return []
    pairs = list(zip(names, _distinct(names), strict=True))
    if renamed := [new for old, new in pairs if new != old.strip(" \t")]:
        line = io.StringIO()
        csv.writer(line, lineterminator="\n").writerow(new for _, new in pairs)
        rows = file.read_bytes()[len(header) :]
        file.write_bytes((mark + line.getvalue()).encode("latin-1") + rows)
    return [name.encode("latin-1").decode(errors="replace") for name in renamed]


def _description(page: bytes) -> About:
    """What is needed of the JSON in which UCI describes a data set."""
    try:
        answer = json.loads(page)
        if answer["status"] != 200:
            message = str(answer.get("message") or "no such data set")
            raise FetchError(f"UCI says {message[:120]!r}; check the id")
        data = answer["data"]
        if not data.get("data_url"):
            raise FetchError("UCI has no CSV of it; download its files and give a `path`")
        described = data.get("variables") or []
        variables = dict(
            zip(_distinct(v["name"].strip() for v in described), described, strict=True)
        )
        roles = {name: variable.get("role") for name, variable in variables.items()}
        for role, names in (("ID", data.get("index_col")), ("Target", data.get("target_col"))):
            roles |= dict.fromkeys([names] if isinstance(names, str) else names or [], role)
        return {
            "name": str(data["name"]),
            "url": str(data["data_url"]),
            "rows": int(data.get("num_instances") or 0),
            "roles": roles,
            "nominal": [
                n for n, v in variables.items() if v.get("type") in ("Categorical", "Binary")
            ],
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        raise FetchError("the server's answer makes no sense; try again later") from None


def write_thyroid(to: Path) -> None:
    """ann-train.data and then ann-test.data, as ARFF."""
    archive = to.with_name("thyroid.zip")
    url = f"{server()}/static/public/102/thyroid+disease.zip"
    download(url, archive, patience=fetching.SHORT_ANSWER_SECONDS)
    try:
        with zipfile.ZipFile(archive) as files:
            members = {PurePosixPath(each.filename).name: each for each in files.infolist()}
            parts = [members["ann-train.data"], members["ann-test.data"]]
            limits.require_bytes(sum(part.file_size for part in parts), "its archive")
            text = "\n".join(files.read(part).decode() for part in parts)
    except (zipfile.BadZipFile, zlib.error, KeyError, UnicodeError):
        raise FetchError("UCI's archive is damaged or lacks the ann files") from None
    archive.unlink()
    header = ["@relation thyroid", *(f"@attribute {a}" for a in _THYROID_ATTRIBUTES), "@data"]
    rows = [",".join(line.split()) for line in text.splitlines() if line.strip()]
    to.write_text("\n".join([*header, *rows, ""]), "utf-8")
