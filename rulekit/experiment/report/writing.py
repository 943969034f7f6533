"""Writing a report: its page, and its tables and figures as files.

Each file ends with a seal: a comment that holds a hash of its name and content. So rulekit knows
the files that it may replace without keeping a list, and an edited or renamed one is the user's.
"""

import hashlib
import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rulekit.data.atomic import atomic_write
from rulekit.errors import InputError
from rulekit.experiment.report.claims import Judgement
from rulekit.experiment.report.contents import overview_section, run_document
from rulekit.experiment.results import Results
from rulekit.presentation.document import Document, Picture, ReportTable, markdown_table
from rulekit.presentation.html import render
from rulekit.presentation.latex import beyond_pdflatex, latex_document, latex_table
from rulekit.presentation.plotting import figure_bytes, missing_letters
from rulekit.presentation.wording import counted
from rulekit.stats import Comparison

PAGE = "report.html"

Run = tuple[Results, Comparison, Sequence[Judgement]]


def page_in(out: Path) -> Path:
    """The page that `out` names, or the one in that folder."""
    return out if out.suffix == ".html" else out / PAGE


def write_report(
    document: Document, page: Path, full: bool, latex_labels: Mapping[str, str]
) -> None:
    """Write a single document, such as that of joined scores."""
    _require_replaceable([page])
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
    _require_replaceable([*pages, top])
    files: dict[Path, bytes] = {}
    for run, page in zip(runs, pages, strict=True):
        files |= _files(run_document(*run), page, full, run[0].latex_labels)
    if not is_alone:
        sections = [overview_section(*run, f"{run[0].folder.name}/{PAGE}") for run in runs]
        lead = [f"{counted(len(runs), 'experiment')}."]
        files[top] = html_page(Document(path.resolve().name, lead, sections))
    _write(files)
    return pages if is_alone else [*pages, top]


def _files(
    document: Document, page: Path, full: bool, latex_labels: Mapping[str, str]
) -> dict[Path, bytes]:
    """Each file's content: the page, and the article's tables and figures or, if `full`, all."""
    folder = page.with_suffix("")
    filed = [part for part in document.parts if isinstance(part, ReportTable | Picture)]
    svgs = {part.file: part.svg for part in filed if isinstance(part, Picture)}
    parts = [
        replace(part, caption=" ".join([part.caption, *document.cautions]))
        for part in filed
        if part.file and (full or part.file in document.for_article)
    ]
    pictures = [part for part in parts if isinstance(part, Picture)]
    tables: dict[str, list[ReportTable]] = {}
    for part in parts:
        if isinstance(part, ReportTable):
            tables.setdefault(part.file, []).append(part)
    latex = {"all.tex": latex_document(document.title, list(tables), pictures)}
    markdown = {}
    for name, in_file in tables.items():
        labels = [name, *(f"{name}-{number}" for number in range(2, len(in_file) + 1))]
        latex[f"{name}.tex"] = "\n".join(
            latex_table(table, label, latex_labels)
            for table, label in zip(in_file, labels, strict=True)
        )
        markdown[f"{name}.md"] = "\n".join(map(markdown_table, in_file)) + "\n"
    files = {name: text.encode() for name, text in latex.items()}
    if full:
        files |= {name: text.encode() for name, text in markdown.items()}
        files |= {f"{name}.svg": svg for name, svg in svgs.items()}
    files |= {f"{picture.file}.pdf": figure_bytes(picture.figure, "pdf") for picture in pictures}
    in_tables = beyond_pdflatex("".join(latex.values()))
    if lacking := sorted(
        {*in_tables, *"".join(missing_letters(picture.figure) for picture in pictures)}
    ):
        warnings.warn(
            f"{folder}: pdfLaTeX or the PDF figures can't show {''.join(lacking[:20])}; "
            "use XeLaTeX with a font that has these letters, and the SVG figures of --full.",
            stacklevel=2,
        )
    placed = {folder / name: content for name, content in files.items()}
    return placed | {page: html_page(document, folder.name, files.keys())}


def html_page(document: Document, folder: str = "", written: Collection[str] = ()) -> bytes:
    """The report's page. Its captions name those of the `written` files, which lie in `folder`."""

    def files_of(part: ReportTable | Picture) -> str:
        first, second = ("pdf", "svg") if isinstance(part, Picture) else ("tex", "md")
        if f"{part.file}.{first}" not in written:
            return ""
        path = f"{folder}/{part.file}.{first}"
        return f"{path}, .{second}" if f"{part.file}.{second}" in written else path

    tab_title = f"{document.title}: rulekit report"
    return render(
        document, tab_title, template="experiment/report/page.html", files_of=files_of
    ).encode()


# Sealing files, and leaving the user's alone

_MARKUP, _PERCENT = b"<!-- %s -->\n", b"%% %s\n"
_COMMENTS = {".html": _MARKUP, ".md": _MARKUP, ".svg": _MARKUP, ".tex": _PERCENT, ".pdf": _PERCENT}
_SEAL = re.compile(rb"(?:<!--|%) rulekit report, format 1, ([0-9a-f]{16})(?: -->)?\n")
# Nothing may follow the end of a PDF, so its comment goes before that.
_PDF_END = b"startxref"


def _require_replaceable(paths: Collection[Path]) -> None:
    for path in paths:
        if path.parent.exists() and not path.parent.is_dir():
            raise InputError(f"{path.parent}: not a folder; move it away.")
        if (path.exists() or path.is_symlink()) and not _is_sealed(path):
            problem = "not written by rulekit, or edited since"
            raise InputError(f"{path}: {problem}; rename it or move it away.")


def _write(files: Mapping[Path, bytes]) -> None:
    """Seal and write the files, and remove what an earlier report left in their folders."""
    _require_replaceable(files)
    for path, content in files.items():
        seal = _COMMENTS[path.suffix] % (b"rulekit report, format 1, " + _hash(path, content))
        place = content.rindex(_PDF_END) if path.suffix == ".pdf" else len(content)
        with atomic_write(path, "wb") as stream:
            stream.write(content[:place] + seal + content[place:])
    for folder in {path.parent for path in files if path.suffix != ".html"}:
        for path in folder.iterdir():
            if path not in files and _is_sealed(path):
                with suppress(OSError):
                    path.unlink()


def _hash(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(bytes(Path(path.name)) + content).hexdigest()[:16].encode()


def _is_sealed(path: Path) -> bool:
    if path.suffix not in _COMMENTS or not path.is_file():
        return False
    try:
        content = path.read_bytes()
    except OSError:
        return False
    seal = _SEAL.search(content, max(len(content) - 200, 0))
    return bool(seal and seal[1] == _hash(path, content[: seal.start()] + content[seal.end() :]))
