"""The docs' examples run, page by page and in order, and print what the docs show."""

import doctest
import itertools
import re
import runpy
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pydantic
import pytest
import typer

import rulekit
from rulekit.cli import app
from scripts import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A block whose first line is a comment with a file's name is that file.
FILE_NAME = re.compile(r"# ([\w-]+\.\w+)\n")
# JSON has no comments, so there the sentence above the block ends with the name.
JSON_NAME = re.compile(r"`([\w-]+\.json)`:\s*\Z")
DASKS_FLAGS = {"--host", "--interface"}


class Step(NamedTuple):
    language: str
    text: str
    prints: str = ""
    path: str = ""


def steps(page):
    """The blocks to run. A `text` block right below one shows what it prints."""
    source = page.read_text("utf-8")
    for block, below in itertools.pairwise([*BLOCK.finditer(source), None]):
        language, text = block.groups()
        adjoins = below and below[1] == "text" and not source[block.end() : below.start()].strip()
        if FILE_NAME.match(text):
            yield Step("file", text)
        elif language == "json" and (named := JSON_NAME.search(source[: block.start()])):
            yield Step("json", text, path=named[1])
        elif language in ("sh", "python"):
            yield Step(language, text, below[2] if adjoins else "")


def name(page):
    return str(page.relative_to(ROOT))


def shows(excerpt, printed):
    """Whether the excerpt is a run of the printed lines; `...` stands for any lines."""
    lines = [" ".join(line.split()) for line in excerpt.splitlines() if line.strip()]
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in lines)
    tidy = "".join(" ".join(line.split()) + "\n" for line in printed.splitlines() if line.strip())
    return re.search(f"^{pattern}", tidy, re.MULTILINE) is not None


def test_an_excerpt_must_match_line_by_line():
    printed = "points  if\n+4  cp is 4\n\n+3  ca > 0\nPredict present.\n"

    assert shows("points if\n...\nPredict present.", printed)
    assert not shows("+5  cp is 4", printed)
    assert not shows("points if\n+3  ca > 0", printed)


def run_commands(text, cli):
    printed = ""
    for line in text.replace("\\\n", "").splitlines():
        if words := shlex.split(line, comments=True):
            assert words[0] == "rulekit", f"cannot be checked, so belongs in a text block: {line}"
            arguments, target = (words[1:-2], words[-1]) if ">" in words else (words[1:], None)
            done = cli(*arguments)
            assert done.status == 0, f"{line}\n{done.err}"
            if target:
                Path(target).write_text(done.out, "utf-8")
            printed += done.err + done.out
    return printed


@pytest.mark.filterwarnings("always::UserWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=name)
def test_the_examples_run_and_print_what_is_shown(
    page, cli, capsys, no_workers, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "published", "published")
    names = {}
    for step in steps(page):
        printed = ""
        if step.language == "json":
            Path(step.path).write_text(step.text, "utf-8")
        elif step.language == "file":
            Path(FILE_NAME.match(step.text)[1]).write_text(step.text, "utf-8")
        elif step.language == "python":
            Path("example.py").write_text(step.text, "utf-8")
            names = runpy.run_path("example.py", names)
            printed = capsys.readouterr().out
        else:
            printed = run_commands(step.text, cli)
        assert shows(step.prints, printed), f"{step.text}\nprints:\n{printed}"


def test_the_guide_shows_a_card_that_is_checked():
    assert any("points" in step.prints for step in steps(ROOT / "docs/guide/first-card.md"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("public", rulekit.__all__)
def test_each_public_name_has_an_example_that_runs(public, no_workers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestFinder().find(getattr(rulekit, public), public, globs={})
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)

    outcomes = {example.name: runner.run(example) for example in examples}

    assert outcomes[public].attempted > 0
    assert [name for name, outcome in outcomes.items() if outcome.failed] == []


@pytest.mark.skipif(pydantic.VERSION.startswith("2.8."), reason="its schemas have another form")
def test_the_reference_is_that_of_the_declarations():
    written = {path: path.read_text("utf-8") for path in reference.FOLDER.iterdir()}

    assert written == reference.pages(), "run `python -m scripts.reference`"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_flags_named_exist(page):
    commands = typer.main.get_command(app).commands.values()
    options = [option for command in commands for option in command.params]
    known = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}

    named = re.findall(r"`(--[a-z][a-z-]*)", page.read_text("utf-8"))

    assert set(named) - known - {"--help", "--version"} - DASKS_FLAGS == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!http)([^)]+)\)", BLOCK.sub("", page.read_text("utf-8"))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)

    assert broken == []
