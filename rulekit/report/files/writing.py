"""From results folders to their reports: the page, and its tables and figures as files."""

import base64
import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from importlib import resources
from pathlib import Path

import jinja2

import rulekit
from rulekit.experiment.results import Results
from rulekit.latex_text import beyond_pdflatex
from rulekit.report.claims.judging import Judgement
from rulekit.report.figures.plotting import figure_bytes, missing_letters
from rulekit.report.files.contents import overview_section, run_document
from rulekit.report.files.latex import latex_document, latex_table
from rulekit.report.files.markdown import markdown_table
from rulekit.report.files.paper_width import parts_on_paper
from rulekit.report.files.report_files import PAGE, require_own, write_files
from rulekit.report.sections.document import Document, Picture, ReportTable, as_entries
from rulekit.stats import Comparison
from rulekit.wording import counted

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
