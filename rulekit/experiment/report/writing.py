"""From results folders to their reports: the page, and its tables and figures as files."""

import base64
import hashlib
import math
import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import resources
from pathlib import Path

import jinja2

import rulekit
from rulekit.data.atomic import atomic_write
from rulekit.errors import InputError
from rulekit.experiment.report.claims import Judgement
from rulekit.experiment.report.contents import overview_section, run_document
from rulekit.experiment.results import Results
from rulekit.presentation.document import (
    Document,
    Entry,
    Picture,
    ReportRow,
    ReportTable,
    as_entries,
    markdown_table,
)
from rulekit.presentation.latex import beyond_pdflatex, latex_document, latex_table
from rulekit.presentation.plotting import figure_bytes, missing_letters
from rulekit.presentation.wording import counted
from rulekit.stats import Comparison

# A wide table in parts that each fit a sheet of paper, on which nothing scrolls.


# In digits of the page's printed tables, on A4 or letter paper.
SHEET_WIDTH = 108
PADDING = 3
# Longer words in the first columns wrap.
WIDEST_NAMES = 25


def parts_on_paper(table: ReportTable) -> list[ReportTable]:
    """Each has the names and an even share of the figures. None, if the table fits as it is."""
    lines = [as_entries(row) for row in (table.headers, *table.rows, *table.foot)]
    widths = [max(map(_width, column)) + PADDING for column in zip(*lines, strict=True)]
    widths[: table.names] = [min(width, WIDEST_NAMES) for width in widths[: table.names]]
    figures, size = widths[table.names :], table.group_size
    if sum(widths) <= SHEET_WIDTH or len(figures) <= size:
        return []
    room = max(SHEET_WIDTH - sum(widths[: table.names]), SHEET_WIDTH // 3)
    groups = len(figures) // size
    for count in range(1, groups + 1):
        step = size * math.ceil(groups / count)
        starts = range(0, len(figures), step)
        if all(sum(figures[start : start + step]) <= room for start in starts):
            break
    return [_part(table, start, start + step) for start in starts] if len(starts) > 1 else []


def _width(entry: Entry) -> int:
    spread = len(entry.spread) + 1 if entry.spread else 0  # in smaller type, like the rank
    return len(entry.text) + spread + (4 if entry.rank else 0) + len(entry.mark)


def _part(table: ReportTable, start: int, stop: int) -> ReportTable:
    """With those of the figures' columns."""
    names, size = table.names, table.group_size

    def cut(row: ReportRow) -> ReportRow:
        return [*row[:names], *row[names + start : names + stop]]

    return replace(
        table,
        headers=list(map(str, cut(table.headers))),
        rows=list(map(cut, table.rows)),
        foot=list(map(cut, table.foot)),
        groups=table.groups[start // size : stop // size],
    )


# A report's files, and writing them without harm to anyone else's.
# Each ends with a comment that holds a hash of its name and content. So rulekit knows its own files
# without keeping a list, and an edited or renamed one has become the user's.


PAGE = "report.html"

_MARKUP, _PERCENT = b"<!-- %s -->\n", b"%% %s\n"
_COMMENTS = {".html": _MARKUP, ".md": _MARKUP, ".svg": _MARKUP, ".tex": _PERCENT, ".pdf": _PERCENT}
_SEAL = re.compile(rb"(?:<!--|%) rulekit report, format 1, ([0-9a-f]{16})(?: -->)?\n")
# Nothing may follow the end of a PDF, so its comment goes before that.
_PDF_END = b"startxref"


def require_own(paths: Collection[Path]) -> None:
    for path in paths:
        if path.parent.exists() and not path.parent.is_dir():
            raise InputError(f"{path.parent}: not a folder; move it away.")
        if (path.exists() or path.is_symlink()) and not _is_own(path):
            problem = "not written by rulekit, or edited since"
            raise InputError(f"{path}: {problem}; rename it or move it away.")


def write_files(files: Mapping[Path, bytes]) -> None:
    """Also removes what an earlier report left in the same folders of tables and figures."""
    for path, content in files.items():
        seal = _COMMENTS[path.suffix] % (b"rulekit report, format 1, " + _hash(path, content))
        place = content.rindex(_PDF_END) if path.suffix == ".pdf" else len(content)
        with atomic_write(path, "wb") as stream:
            stream.write(content[:place] + seal + content[place:])
    for folder in {path.parent for path in files if path.suffix != ".html"}:
        for path in folder.iterdir():
            if path not in files and _is_own(path):
                with suppress(OSError):
                    path.unlink()


def _hash(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(bytes(Path(path.name)) + content).hexdigest()[:16].encode()


def _is_own(path: Path) -> bool:
    if path.suffix not in _COMMENTS or not path.is_file():
        return False
    try:
        content = path.read_bytes()
    except OSError:
        return False
    seal = _SEAL.search(content, max(len(content) - 200, 0))
    return bool(seal and seal[1] == _hash(path, content[: seal.start()] + content[seal.end() :]))


_POINTS_TO_PIXELS = 1.6  # which makes the figures' letters about as large as the page's
# A browser would break such a name at its hyphen.
_HYPHENATED = re.compile(r"((?<!\S)(?=\S{1,40}(?!\S))\S*\w-\w\S*)")

Run = tuple[Results, Comparison, Sequence[Judgement]]


def page_in(out: Path) -> Path:
    """The page that `out` names, or the one in that folder."""
    return out if out.suffix == ".html" else out / PAGE


def write_report(
    document: Document, page: Path, full: bool, latex_labels: Mapping[str, str]
) -> None:
    require_own([page])
    _write(_files(document, page, full, latex_labels))


def write_reports(
    path: Path, runs: Sequence[Run], out: Path | None = None, full: bool = False
) -> list[Path]:
    """Write all or, if a file is in the way, none. Returns the runs' pages, then any overview.

    `path` is the one run's folder, or that of several. `out` takes its place.
    """
    top = page_in(out or path)
    is_alone = runs[0][0].folder == path
    pages = [top] if is_alone else [top.parent / run[0].folder.name / PAGE for run in runs]
    require_own([*pages, top])
    files: dict[Path, bytes] = {}
    for run, page in zip(runs, pages, strict=True):
        files |= _files(run_document(*run), page, full, run[0].latex_labels)
    if not is_alone:
        sections = [overview_section(*run, f"{run[0].folder.name}/{PAGE}") for run in runs]
        lead = [f"{counted(len(runs), 'experiment')}."]
        files[top] = html_page(Document(path.resolve().name, lead, sections), {})
    _write(files)
    return pages if is_alone else [*pages, top]


def _write(files: Mapping[Path, bytes]) -> None:
    require_own(files)
    write_files(files)


def _files(
    document: Document, page: Path, full: bool, latex_labels: Mapping[str, str]
) -> dict[Path, bytes]:
    """The page, and the article's tables and figures or, if `full`, all in both formats."""
    folder = page.with_suffix("")
    filed = [part for part in document.parts if isinstance(part, ReportTable | Picture)]
    svgs = {p.file: figure_bytes(p.figure, "svg") for p in filed if isinstance(p, Picture)}
    parts = [part for part in filed if part.file and (full or part.file in document.for_article)]
    pictures = [part for part in parts if isinstance(part, Picture)]
    tables: dict[str, list[ReportTable]] = {}
    for part in parts:
        if isinstance(part, ReportTable):
            tables.setdefault(part.file, []).append(part)
    latex = {"all.tex": latex_document(document.title, list(tables), pictures)}
    markdown = {}
    for name, own in tables.items():
        labels = [name, *(f"{name}-{number}" for number in range(2, len(own) + 1))]
        latex[f"{name}.tex"] = "\n".join(
            latex_table(table, label, latex_labels)
            for table, label in zip(own, labels, strict=True)
        )
        markdown[f"{name}.md"] = "\n".join(map(markdown_table, own)) + "\n"
    files = {name: text.encode() for name, text in latex.items()}
    if full:
        files |= {name: text.encode() for name, text in markdown.items()}
        files |= {f"{name}.svg": svg for name, svg in svgs.items()}
    files |= {f"{picture.file}.pdf": figure_bytes(picture.figure, "pdf") for picture in pictures}
    in_tables = beyond_pdflatex("".join(latex.values()))
    if lacking := sorted({*in_tables, *"".join(missing_letters(p.figure) for p in pictures)}):
        warnings.warn(
            f"{folder}: pdfLaTeX or the PDF figures can't show {''.join(lacking[:20])}; "
            "use XeLaTeX with a font that has these letters, and the SVG figures of --full.",
            stacklevel=2,
        )
    placed = {folder / name: content for name, content in files.items()}
    return placed | {page: html_page(document, svgs, folder.name, files.keys())}


def html_page(
    document: Document, svgs: Mapping[str, bytes], folder: str = "", written: Collection[str] = ()
) -> bytes:
    """One page, which runs no script and asks for no other file.

    `svgs` holds each picture, under its `file`. The files in `written` lie in `folder`.
    """
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    files = resources.files(__package__)
    page = environment.from_string(files.joinpath("page.html").read_text("utf-8")).render(
        document=document,
        folder=folder,
        written=written,
        parts_on_paper=parts_on_paper,
        name_pieces=_HYPHENATED.split,
        css=files.joinpath("page.css").read_text("utf-8"),
        version=rulekit.__version__,
        images={name: base64.b64encode(svg).decode() for name, svg in svgs.items()},
        pixels=lambda inches: round(inches * 72 * _POINTS_TO_PIXELS),
        kind=lambda part: type(part).__name__,
        as_entries=as_entries,
    )
    return f"{page}\n".encode()
