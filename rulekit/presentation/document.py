"""What a report is made of, before it becomes terminal text, HTML, LaTeX or Markdown.

Every string here is plain text. Each format escapes it as it writes. The one exception is a
method's LaTeX label, which LaTeX alone reads.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from rulekit.presentation.wording import markdown_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# How a caption explains its entries' ranks. A format that has no room for them drops it too.
RANK_LEGEND = "the rank in brackets and "


@dataclass(frozen=True)
class Entry:
    """A `significant` figure gets a star, and a `mark` is a sign that the caption explains.

    On the page, `shade`, from 0 to 1, tints it, and a `tone` of good or bad colours its text.
    LaTeX writes `latex`, if there is any, in place of `text`.
    """

    text: str
    bold: bool = False
    significant: bool = False
    spread: str = ""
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
        """Every figure in them keeps room for a mark, so that they stay in line."""
        return {n for row in self.rows for n, entry in enumerate(as_entries(row)) if entry.mark}

    @property
    def group_size(self) -> int:
        return (len(self.headers) - self.names) // len(self.groups) if self.groups else 1

    @property
    def flat_headers(self) -> list[str]:
        """Each after its group's name, for a format with one line of headers."""
        groups = [""] * self.names + [f"{g}, " for g in self.groups for _ in range(self.group_size)]
        return [group + own for group, own in zip_longest(groups, self.headers, fillvalue="")]


@dataclass(frozen=True)
class Picture:
    """A figure, which can be written as `file`.pdf and `file`.svg."""

    figure: "Figure"
    caption: str
    file: str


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
Part = str | ReportTable | Picture | Heading | Callout | Listing | Link | Folded


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Document:
    """`for_article` names the tables and figures that are written as files by default."""

    title: str
    lead: Sequence[str]
    sections: Sequence[Section]
    for_article: Collection[str] = ()

    @property
    def parts(self) -> list[Part]:
        """All of them, in order, with the folded ones laid open."""
        return list(_unfolded(part for section in self.sections for part in section.parts))


def as_entries(row: ReportRow) -> list[Entry]:
    return [Entry(entry) if isinstance(entry, str) else entry for entry in row]


def _unfolded(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        yield from _unfolded(part.parts) if isinstance(part, Folded) else [part]


# Tables as GitHub's Markdown.


def markdown_table(table: ReportTable) -> str:
    """The table, and its caption below it."""
    headers = table.flat_headers
    rule = "|".join(" --- " if n < table.names else " ---: " for n in range(len(headers)))
    lines = [_line(headers), f"|{rule}|", *map(_line, [*table.rows, *table.foot])]
    caption = markdown_text(table.caption, starts_line=True)
    return "\n".join([*lines, "", caption] if caption else lines) + "\n"


def _line(row: ReportRow) -> str:
    return f"| {' | '.join(map(_entry, as_entries(row)))} |"


def _entry(entry: Entry) -> str:
    text = markdown_text(entry.text)
    text = f"**{text}**" if entry.bold and text else text
    text += r"\*" * entry.significant
    text += f" ± {entry.spread}" * bool(entry.spread) + f" ({entry.rank})" * bool(entry.rank)
    return text + f" {entry.mark}" * bool(entry.mark)
