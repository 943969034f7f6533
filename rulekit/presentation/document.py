"""What a report or a page is made of, before it becomes terminal text, HTML, LaTeX or Markdown.

Every string here is plain text. Each format escapes it as it writes. The one exception is a
method's LaTeX label, which LaTeX alone reads.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING

from rulekit.presentation.wording import markdown_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# How a caption explains its entries' ranks. A format that has no room for them drops it too.
RANK_LEGEND = "the rank in brackets and "


@dataclass(frozen=True)
class Entry:
    """One cell of a table.

    A `significant` figure gets a star, and a `mark` is a sign that the caption explains. Only a
    page shows the `interval`, the `shade` (a tint from 0 to 1) and the `tone` ("good", "bad" or
    "flagged"). LaTeX writes `latex`, if there is any, in place of `text`.
    """

    text: str
    bold: bool = False
    significant: bool = False
    spread: str = ""
    interval: str = ""
    rank: str = ""
    mark: str = ""
    shade: float = 0
    tone: str = ""
    latex: str = ""


ReportRow = Sequence[Entry | str]


@dataclass(frozen=True)
class ReportTable:
    """The first `names` columns hold words, and the others figures.

    With a `file`, such as "accuracy", the table can be written as LaTeX and Markdown. Tables that
    share a `file` follow one another in it. `groups` head equal runs of the figures' columns.
    """

    headers: Sequence[str]
    rows: Sequence[ReportRow]
    names: int = 1
    foot: Sequence[ReportRow] = ()
    caption: str = ""
    file: str = ""
    groups: Sequence[str] = ()

    @property
    def is_prose(self) -> bool:
        return self.names == len(self.headers)

    @property
    def marked_columns(self) -> set[int]:
        """The columns with any mark. All their figures keep room for one, to stay in line."""
        return {n for row in self.rows for n, entry in enumerate(as_entries(row)) if entry.mark}

    @property
    def group_size(self) -> int:
        return (len(self.headers) - self.names) // len(self.groups) if self.groups else 1

    @property
    def flat_headers(self) -> list[str]:
        """The headers, each after its group's name, for a format with one line of headers."""
        groups = [""] * self.names + [f"{g}, " for g in self.groups for _ in range(self.group_size)]
        return [group + header for group, header in zip_longest(groups, self.headers, fillvalue="")]


@dataclass(frozen=True)
class Picture:
    """A figure. With a `file`, it can be written as `file`.pdf and `file`.svg."""

    figure: "Figure"
    caption: str
    file: str = ""
    title: str = ""

    @cached_property
    def svg(self) -> bytes:
        from rulekit.presentation.plotting import figure_bytes

        return figure_bytes(self.figure, "svg")


@dataclass(frozen=True)
class Gallery:
    """Small pictures side by side. A title that is not shown is still read to the blind."""

    pictures: Sequence[Picture]
    shows_titles: bool = True


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Note:
    """A paragraph in small print."""

    text: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Callout:
    """Sentences that stand out: a conclusion or, with `warning`, a caveat."""

    sentences: Sequence[str]
    warning: bool = False


@dataclass(frozen=True)
class Listing:
    text: str


@dataclass(frozen=True)
class Link:
    """`path` is relative to the page."""

    text: str
    path: str


@dataclass(frozen=True)
class Folded:
    """Parts that stay closed until the reader opens them."""

    title: str
    parts: Sequence["Part"]


# A string is a paragraph.
Part = (
    str
    | ReportTable
    | Picture
    | Gallery
    | Bullets
    | Note
    | Heading
    | Callout
    | Listing
    | Link
    | Folded
)


@dataclass(frozen=True)
class Section:
    """`anchor` is its id on a page, where it is otherwise numbered."""

    title: str
    parts: Sequence[Part]
    anchor: str = ""


@dataclass(frozen=True)
class Document:
    """`for_article` names the tables and figures that are written as files by default.

    `cautions` end the caption of each such file, since it will be read without the page.
    """

    title: str
    lead: Sequence[str]
    sections: Sequence[Section]
    for_article: Collection[str] = ()
    footer: str = ""
    cautions: Sequence[str] = ()

    @property
    def parts(self) -> list[Part]:
        """Every part, in order, including those within folded ones."""
        return list(_unfolded(part for section in self.sections for part in section.parts))


def as_entries(row: ReportRow) -> list[Entry]:
    return [Entry(entry) if isinstance(entry, str) else entry for entry in row]


def _unfolded(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        yield from _unfolded(part.parts) if isinstance(part, Folded) else [part]


def markdown_table(table: ReportTable) -> str:
    """The table as GitHub's Markdown, with its caption below it."""
    headers = table.flat_headers
    rule = "|".join(" --- " if n < table.names else " ---: " for n in range(len(headers)))
    lines = [_markdown_row(headers), f"|{rule}|", *map(_markdown_row, [*table.rows, *table.foot])]
    caption = markdown_text(table.caption, starts_line=True)
    return "\n".join([*lines, "", caption] if caption else lines) + "\n"


def _markdown_row(row: ReportRow) -> str:
    return f"| {' | '.join(map(_markdown_entry, as_entries(row)))} |"


def _markdown_entry(entry: Entry) -> str:
    text = markdown_text(entry.text)
    if entry.bold and text:
        text = f"**{text}**"
    if entry.significant:
        text += r"\*"
    if entry.spread:
        text += f" ± {entry.spread}"
    if entry.rank:
        text += f" ({entry.rank})"
    if entry.mark:
        text += f" {entry.mark}"
    return text
