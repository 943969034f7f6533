r"""Text, tables and documents as LaTeX.

A report's tables are booktabs floats that fit an article of one column or two. A narrow table takes
one column, and a wider one spans both. Widths are estimated here, in digits of \footnotesize, and
TeX shrinks whatever still comes out wider than its line.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rulekit.presentation.document import (
    RANK_LEGEND,
    Entry,
    Picture,
    ReportRow,
    ReportTable,
    as_entries,
)
from rulekit.presentation.wording import printable

# Escaping text, with no package and in any font encoding

_COMMANDS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After a row's end, these would be read as its arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
    '"': r"\texttt{\char34}",
    **{
        character: f"\\{name}{{}}"
        for character, name in {
            "\\": "textbackslash",
            "~": "textasciitilde",
            "^": "textasciicircum",
            "<": "textless",
            ">": "textgreater",
            "|": "textbar",
            "`": "textasciigrave",
            "–": "textendash",
            "—": "textemdash",
            "\N{LEFT SINGLE QUOTATION MARK}": "textquoteleft",
            "\N{RIGHT SINGLE QUOTATION MARK}": "textquoteright",
            "“": "textquotedblleft",
            "”": "textquotedblright",
            "…": "dots",
            "ß": "ss",
            "\N{LATIN SMALL LETTER DOTLESS I}": "i",
            **dict(zip("æÆœŒøØłŁ", ["ae", "AE", "oe", "OE", "o", "O", "l", "L"], strict=True)),
        }.items()
    },
    **{
        character: f"${formula}$"
        for character, formula in {
            "±": r"\pm",
            "×": r"\times",
            "−": "-",
            "†": r"^\dagger",
            "•": r"\bullet",
            "◦": r"\circ",
            "≤": r"\leq",
            "≥": r"\geq",
            "°": r"^\circ",
            "²": "^2",
            "³": "^3",
            "µ": r"\mu",
        }.items()
    },
    **{
        letter: "$\\"
        + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        + "$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def latex_text(text: str) -> str:
    """Escape any text so that LaTeX prints it as typed.

    A letter that pdfLaTeX lacks shows there as its code point, and as itself in XeLaTeX.
    """
    letters = "".join(map(_letter, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"([-',])(?=\1)", r"\1{}", letters)  # TeX would join these pairs into one sign


def latex_paragraphs(texts: Iterable[str]) -> Iterator[str]:
    return (f"\\noindent {latex_text(text)}\n" for text in texts if text)


def beyond_pdflatex(text: str) -> str:
    """The letters of a LaTeX file that pdfLaTeX shows as code points."""
    return "".join(sorted(letter for letter in set(text) if not letter.isascii()))


def _letter(character: str) -> str:
    if character in _COMMANDS or character.isascii():
        return _COMMANDS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    base, mark = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and mark in _ACCENTS:
        return f"\\{_ACCENTS[mark]}{{{base}}}"
    return rf"{{\ifdefined\Umathchar {character}\else[U+{ord(character):04X}]\fi}}"


# Tables

# The article class has 81 digits to a line; with two columns, 54 to each and 110 across both.
LINE, COLUMN = 80, 56
WIDEST = 102  # which is shrunk to 6.4 points on a one-column page, and not at all on the other
DIGITS_PER_POINT = 1 / 4.25
WIDEST_NAME, WIDEST_HEADER = 24, 12
COLUMNS_KEPT_TOGETHER = 12
LINES_ON_A_PAGE = 54
DIGITS_PER_LINE_HEIGHT = 2.2
PROSE_GAP = 0.7  # lines between rows of sentences
# LaTeX holds only so many floats that wait for a page.
FLOATS_AT_ONCE = 10
# In a table that is no float, a column of names with more letters than this wraps.
LONGEST_UNWRAPPED = 30
# The headers of the columns whose entries are methods. A data set may have a method's name.
_OF_METHODS = frozenset({"method", "against", "minus", "ahead", "behind"})
_WHOLE_NAMES = r"\hyphenpenalty=10000 \exhyphenpenalty=10000"
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


@dataclass(frozen=True)
class _Layout:
    """How tightly a table is set. `padding` is in points; `stacked` puts spreads below means."""

    padding: int = 4
    stacked: bool = False
    ranks: bool = True
    upright_headers: bool = False

    def lines(self, row: ReportRow) -> list[list[Entry]]:
        entries = [entry if self.ranks else replace(entry, rank="") for entry in as_entries(row)]
        if not self.stacked or not any(entry.spread for entry in entries):
            return [entries]
        means = [replace(entry, spread="") for entry in entries]
        return [means, [Entry("", spread=entry.spread) for entry in entries]]

    def span(self, widths: Sequence[float]) -> float:
        return sum(widths) + 2 * self.padding * DIGITS_PER_POINT * len(widths)


# From the roomiest to the tightest.
_LAYOUTS = (
    _Layout(),
    _Layout(3, stacked=True),
    _Layout(3, stacked=True, upright_headers=True),
    _Layout(3, stacked=True, ranks=False),
    _Layout(3, stacked=True, ranks=False, upright_headers=True),
)


@dataclass(frozen=True)
class _LabelledTable(ReportTable):
    """A table in which the methods' names carry the LaTeX labels that the config gives them."""

    latex_labels: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, table: ReportTable, latex_labels: Mapping[str, str]) -> "_LabelledTable":
        labelled = cls(**vars(table), latex_labels=latex_labels)

        def with_labels(row: ReportRow) -> ReportRow:
            entries = zip(table.headers, as_entries(row), strict=True)
            return [labelled.entry(e) if header in _OF_METHODS else e for header, e in entries]

        return replace(labelled, rows=list(map(with_labels, table.rows)))

    def entry(self, entry: Entry) -> Entry:
        """Add the label of the method that it names, perhaps before a dagger or a parameter."""
        for name in (entry.text, entry.text.removesuffix("†"), entry.text.rpartition(": ")[0]):
            if latex := self.latex_labels.get(name):
                return replace(entry, latex=latex + latex_text(entry.text.removeprefix(name)))
        return entry

    @property
    def header_entries(self) -> list[Entry]:
        entries = as_entries(self.headers)
        # Methods head the columns only where the rows are data sets.
        if self.headers[0] != "data set" or self.groups:
            return entries
        return [*entries[: self.names], *map(self.entry, entries[self.names :])]


def latex_table(
    table: ReportTable, label: str = "", latex_labels: Mapping[str, str] | None = None
) -> str:
    """The table as LaTeX.

    With a `label`, it is a numbered float for an article, in which `latex_labels` replace the
    methods' names. Without one it stands where it is put and needs no package, as a model's
    printed rules must.
    """
    if not label:
        return _in_place(table)
    return _as_floats(_LabelledTable.of(table, latex_labels or {}), label)


def _in_place(table: ReportTable) -> str:
    rows = [as_entries(row) for row in (table.headers, *table.rows)]
    columns = ""
    for place, entries in enumerate(zip(*rows, strict=True)):
        if place >= table.names:
            columns += "r"
        elif max(len(entry.text) for entry in entries) > LONGEST_UNWRAPPED:
            columns += r"p{0.38\linewidth}"
        else:
            columns += "l"
    header, *body = (" & ".join(latex_text(entry.text) for entry in row) + r" \\" for row in rows)
    start = rf"\begin{{center}}\small\begin{{tabular}}{{{columns}}}"
    end = r"\end{tabular}\end{center}"
    return "\n".join([start, r"\hline", header, r"\hline", *body, r"\hline", end, ""])


def _as_floats(table: _LabelledTable, label: str) -> str:
    """In the roomiest layout that fits. Past 12 columns, the rest go on in a further table."""
    for layout in _LAYOUTS:
        widths = _widths(table, layout)
        if layout.span(widths) <= WIDEST:
            break
    caption = table.caption if layout.ranks else table.caption.replace(RANK_LEGEND, "")
    parts = _column_parts(table, widths, layout)
    floats: list[str] = []
    for number, columns in enumerate(parts, 1):
        part_caption = f"{caption} (Part {number} of {len(parts)}.)" if len(parts) > 1 else caption
        part_label = f"{label}-part{number}" if number > 1 else label
        part_widths = {place: widths[place] for place in columns}
        floats += _floats(table, part_widths, layout, part_caption, part_label)
    for place in range(FLOATS_AT_ONCE, len(floats), FLOATS_AT_ONCE):
        floats[place] = f"\\clearpage\n{floats[place]}"
    return "\n".join(floats)


def latex_document(title: str, tables: Sequence[str], pictures: Sequence[Picture]) -> str:
    """An article that inputs the named tables and includes the pictures."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
        rf"\section*{{{latex_text(title)}}}",
        *(rf"\input{{{name}.tex}}\clearpage" for name in tables),
    ]
    size = r"width=\linewidth,height=0.7\textheight,keepaspectratio"
    for picture in pictures:
        lines += [
            r"\begin{figure*}[!htbp]\centering",
            rf"\includegraphics[{size}]{{{picture.file}.pdf}}",
            rf"{_caption(picture.caption)}\label{{fig:{picture.file}}}",
            r"\end{figure*}\clearpage",
        ]
    return "\n".join([*lines, r"\end{document}", ""])


def _caption(text: str) -> str:
    return rf"\caption{{{_breakable(text, WIDEST_NAME)}}}"


def _length(entry: Entry) -> float:
    """Estimate the entry's width in digits, a little generously, since no font is at hand."""
    # A command is taken for one sign, as most are in a label.
    shown = re.sub(r"[${}^_]", "", re.sub(r"\\[A-Za-z]+", "x", entry.latex)) or entry.text
    text = shown + entry.spread + entry.rank
    narrow = len(re.findall(r"[-.,:;()' ijlft]", text))
    wide = len(re.findall(r"[A-Zmw%&@+<>]", text))
    foreign = len(re.findall(r"[^\x00-\u024f†]", text))
    length = len(text) - 0.35 * narrow + 0.6 * wide + 8 * foreign
    extras = 0.0  # the signs and spaces around the entry's parts
    if entry.spread:
        extras += 2.2 if entry.text else 1.2
    if entry.rank:
        extras += 2.2
    if entry.significant:
        extras += 1
    if entry.mark:
        extras += 1
    return length * (1.15 if entry.bold else 1.04) + extras


def _widths(table: _LabelledTable, layout: _Layout) -> list[float]:
    """Each column's width. Names and headers wrap at it, between words; figures never do."""
    widths, narrowest = [], []
    lines = [
        line
        for row in (table.header_entries, *table.rows, *table.foot)
        for line in layout.lines(row)
    ]
    for place, (header, *entries) in enumerate(zip(*lines, strict=True)):
        body = max(map(_length, entries), default=0)
        if place < table.names:
            widest = LINE if place == len(table.headers) - 1 else WIDEST_NAME
            widths.append(min(max(body, _length(header)), widest))
            narrowest.append(min(max(map(_longest_word, (header, *entries))), WIDEST_NAME))
        else:
            heading = max(min(_length(header), WIDEST_HEADER), _longest_word(header))
            widths.append(max(body, 2 if layout.upright_headers else min(heading, WIDEST_NAME)))
    room = LINE - min(layout.span(widths[table.names :]), 30)
    while layout.span(widths[: table.names]) > room:
        loose = [place for place in range(table.names) if widths[place] - 1 >= narrowest[place]]
        if not loose:
            break
        widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _longest_word(entry: Entry) -> float:
    if entry.latex:
        return _length(entry)
    return max((_length(Entry(word, entry.bold)) for word in entry.text.split()), default=0)


def _column_parts(table: ReportTable, widths: list[float], layout: _Layout) -> list[list[int]]:
    """The columns of each part: the names, and an even share of the figures."""
    names, size = list(range(table.names)), table.group_size
    starts = range(table.names, len(widths), size)
    parts = 1
    if len(widths) - table.names > COLUMNS_KEPT_TOGETHER:
        room = WIDEST - layout.span(widths[: table.names])
        parts = math.ceil(layout.span(widths[table.names :]) / room)
    step = size * max(math.ceil(len(starts) / parts), 1)
    firsts = range(table.names, len(widths), step) or [table.names]
    return [[*names, *range(first, min(first + step, len(widths)))] for first in firsts]


def _floats(
    table: _LabelledTable, widths: dict[int, float], layout: _Layout, caption: str, label: str
) -> Iterator[str]:
    """A float for each page's worth of rows, since a longtable does not work in two columns.

    `widths` holds the columns to write, by their position in the table.
    """
    marked = table.marked_columns

    def written(row: ReportRow) -> str:
        lines = (
            " & ".join(_entry(line[n], widths[n], n < table.names, n in marked) for n in widths)
            for line in layout.lines(row)
        )
        return " \\\\[-1pt]\n".join(lines) + (r" \\ \addlinespace" if table.is_prose else r" \\")

    def height(row: ReportRow) -> float:
        lines = layout.lines(row)
        return sum(max(_line_count(line[n], widths[n]) for n in widths) for line in lines)

    spans_both = layout.span(list(widths.values())) > COLUMN
    environment = "table*" if spans_both else "table"
    columns = "".join("l" if place < table.names else "r" for place in widths)
    head = [r"\toprule", *_group_lines(table, widths), _header(table, widths, layout), r"\midrule"]
    foot = [r"\midrule", *map(written, table.foot)] if table.foot else []
    head_height = height(table.header_entries)
    if layout.upright_headers:
        longest = max(map(_length, table.header_entries))
        head_height = min(longest, WIDEST_NAME) / DIGITS_PER_LINE_HEIGHT
    caption_height = 1.3 * math.ceil(len(caption) / (70 if spans_both else 45))
    room = LINES_ON_A_PAGE - head_height - caption_height - sum(map(height, table.foot)) - 2
    gap = PROSE_GAP if table.is_prose else 0
    pages = _pages(table.rows, [height(row) + gap for row in table.rows], room)
    for number, rows in enumerate(pages):
        first = rf"{_caption(caption)}\label{{tab:{label}}}"
        start = [rf"\begin{{{environment}}}[!htbp]", r"\centering", _WHOLE_NAMES]
        start.append(r"\addtocounter{table}{-1}\caption[]{Continued.}" if number else first)
        start += [rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{layout.padding}pt}}"]
        start += [_SHRINK, rf"\begin{{tabular}}{{{columns}}}", *head]
        end = [r"\bottomrule", r"\end{tabular}}", rf"\end{{{environment}}}", ""]
        body = [written(row) for row in rows]
        if number == len(pages) - 1:
            body += foot
        yield "\n".join([*start, *body, *end])


def _line_count(entry: Entry, width: float) -> float:
    """How many lines the entry takes. Wrapping between words wastes about a tenth of each."""
    return 1 if _length(entry) <= width else math.ceil(1.1 * _length(entry) / width)


def _pages(rows: Sequence[ReportRow], heights: list[float], room: float) -> list[list[ReportRow]]:
    pages: list[list[ReportRow]] = [[]]
    used = 0.0
    for row, height in zip(rows, heights, strict=True):
        if pages[-1] and used + height > room:
            pages, used = [*pages, []], 0
        pages[-1].append(row)
        used += height
    return pages


def _header(table: _LabelledTable, widths: dict[int, float], layout: _Layout) -> str:
    texts = []
    for place, width in widths.items():
        header, is_name = table.header_entries[place], place < table.names
        if layout.upright_headers and not is_name:
            text = _entry(header, WIDEST_NAME, is_name=True, align="b")
            texts.append(rf"\rotatebox{{90}}{{{text}}}")
        else:
            texts.append(_entry(header, width, is_name, align="b"))
    return " & ".join(texts) + r" \\"


def _group_lines(table: _LabelledTable, widths: dict[int, float]) -> list[str]:
    if not table.groups:
        return []
    size, places = table.group_size, list(widths)
    titles, rules = [""] * table.names, ""
    for start in range(table.names, len(places), size):
        title = table.entry(Entry(table.groups[(places[start] - table.names) // size]))
        width = sum(widths[place] for place in places[start : start + size])
        width = max(width, min(_longest_word(title), WIDEST_NAME))
        text = _entry(title, width, is_name=False, align="b")
        titles.append(rf"\multicolumn{{{size}}}{{c}}{{{text}}}")
        rules += rf"\cmidrule(lr){{{start + 1}-{start + size}}}"
    return [" & ".join(titles) + r" \\", rules]


def _entry(
    entry: Entry, width: float, is_name: bool, marked: bool = False, align: str = "t"
) -> str:
    """In a column that is `marked`, every entry keeps room for a mark, so that figures align."""
    wraps = _length(entry) > width
    text = _breakable(entry.text, width) if wraps else latex_text(entry.text)
    if not is_name:
        text = re.sub(r"(?<!\S)-(?=\d)", "$-$", "--" if entry.text == "-" else text)
    if entry.latex:
        # The braces keep a leading [ or * from being read as part of the row's end before it.
        text = f"{{{entry.latex}}}"
    text = rf"\textbf{{{text}}}" if entry.bold else text
    if entry.significant:
        text += r"\rlap{*}"
    if marked and text:
        text += rf"\makebox[.6em][l]{{{latex_text(entry.mark)}}}"
    if entry.spread:
        text += rf"\,$\pm$\,{entry.spread}" if text else rf"{{\scriptsize$\pm${entry.spread}}}"
    if entry.rank:
        text += f" ({entry.rank})"
    if wraps:
        side = "raggedright" if is_name else "raggedleft"
        return rf"\parbox[{align}]{{{width / 2:.1f}em}}{{\{side}\strut {text}\strut}}"
    return text


def _breakable(text: str, width: float) -> str:
    """Escape the text, and let a word wider than its column, such as a long path, break."""
    words = []
    for word in text.split():
        if _length(Entry(word)) > width:
            words.append(r"\allowbreak{}".join(map(latex_text, _pieces(word, width))))
        else:
            words.append(latex_text(word))
    return " ".join(words)


def _pieces(word: str, width: float) -> Iterator[str]:
    """Cut a word after its punctuation and, where that is not enough, at the column's edge."""
    for piece in re.findall(r"[^./_\\-]+[./_\\-]*|[./_\\-]+", word):
        line = ""
        for letter in piece:
            if line and _length(Entry(line + letter, bold=True)) > width:
                yield line
                line = ""
            line += letter
        yield line
