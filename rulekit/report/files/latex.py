"""Tables as booktabs LaTeX, cut to fit the page of an article."""

import re
from collections.abc import Iterator, Sequence

from rulekit.report.files.latex_text import latex_text
from rulekit.report.sections.document import Entry, Picture, ReportRow, ReportTable, as_entries

# Widths are counted in digits of \footnotesize. A line of the article class holds 81.
LINE = 80
GUTTER = 1.9
WIDEST_NAME, WIDEST_HEADER = 24, 12
MOST_LINES_IN_A_FLOAT = 42


def latex_table(table: ReportTable, label: str) -> str:
    """Columns that don't fit go on in a further table, and many rows make a longtable."""
    widths = _widths(table)
    blocks = list(_blocks(table, widths))
    texts = []
    for number, columns in enumerate(blocks, 1):
        part = f" (Part {number} of {len(blocks)}.)" if len(blocks) > 1 else ""
        caption = rf"\caption{{{latex_text(table.caption + part)}}}"
        caption += rf"\label{{tab:{label}{f'-part{number}' if number > 1 else ''}}}"
        texts.append(_environment(table, {place: widths[place] for place in columns}, caption))
    return "\n".join(texts)


def latex_document(title: str, tables: Sequence[str], pictures: Sequence[Picture]) -> str:
    """An article that takes in the files of that name."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage{booktabs,longtable,graphicx}",
        r"\begin{document}",
        rf"\section*{{{latex_text(title)}}}",
        *(rf"\input{{{name}.tex}}\clearpage" for name in tables),
    ]
    size = r"width=\linewidth,height=0.8\textheight,keepaspectratio"
    for picture in pictures:
        lines += [
            r"\begin{figure}[!htbp]\centering",
            rf"\includegraphics[{size}]{{{picture.file}.pdf}}",
            rf"\caption{{{latex_text(picture.caption)}}}\label{{fig:{picture.file}}}",
            r"\end{figure}\clearpage",
        ]
    return "\n".join([*lines, r"\end{document}", ""])


def _length(entry: Entry) -> float:
    """Letters are taken a little wide, since no font is at hand to measure them."""
    text = entry.text + entry.spread + entry.rank
    narrow = len(re.findall(r"[-.,:;()' ijlft]", text))
    wide = len(re.findall(r"[A-Zmw%&@+<>]", text))
    foreign = len(re.findall(r"[^\x00-\u024f]", text))
    length = len(text) - 0.35 * narrow + 0.6 * wide + 8 * foreign
    extras = 2.2 * bool(entry.spread) + 2.2 * bool(entry.rank) + entry.significant
    return length * (1.15 if entry.bold else 1.04) + extras


def _widths(table: ReportTable) -> list[float]:
    """Names and headers wrap at these widths. Figures never do."""
    widths = []
    columns = zip(*map(as_entries, [table.headers, *table.rows, *table.foot]), strict=True)
    for place, (header, *entries) in enumerate(columns):
        body = max(map(_length, entries), default=0)
        if place >= table.names:
            widths.append(max(body, min(_length(header), WIDEST_HEADER)))
        else:
            widest = LINE if place == len(table.headers) - 1 else WIDEST_NAME
            widths.append(min(max(body, _length(header)), widest))
    figures = sum(width + GUTTER for width in widths[table.names :])
    room = LINE - min(figures, 30) - GUTTER * table.names
    while sum(widths[: table.names]) > room:
        widest = max(range(table.names), key=widths.__getitem__)
        widths[widest] -= 1
    return widths


def _blocks(table: ReportTable, widths: list[float]) -> Iterator[list[int]]:
    """The columns of each part: the names, and as many figures as fit."""
    names = list(range(table.names))
    block = names
    for start in range(table.names, len(widths), table.group_size):
        group = list(range(start, start + table.group_size))
        if block != names and sum(widths[place] + GUTTER for place in block + group) > LINE:
            yield block
            block = names
        block = block + group
    yield block


def _environment(table: ReportTable, widths: dict[int, float], caption: str) -> str:
    def lines(rows: Sequence[ReportRow], align: str = "t") -> list[str]:
        return [
            " & ".join(_entry(entries[n], widths[n], n < table.names, align) for n in widths)
            + r" \\"
            for entries in map(as_entries, rows)
        ]

    head = [r"\toprule", *_group_lines(table, widths), *lines([table.headers], "b"), r"\midrule"]
    body = lines(table.rows)
    if table.is_prose:
        body = [f"{line} \\addlinespace" for line in body[:-1]] + body[-1:]
    body += [r"\midrule", *lines(table.foot)] if table.foot else []
    columns = "".join("l" if place < table.names else "r" for place in widths)
    setting = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    height = sum(
        max(_length(entry) // (widths[n] + 0.01) + 1 for n, entry in enumerate(row) if n in widths)
        for row in map(as_entries, table.rows)
    )
    if height > MOST_LINES_IN_A_FLOAT:
        start = [rf"\begingroup{setting}", rf"\begin{{longtable}}{{{columns}}}", rf"{caption}\\"]
        start += [*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot"]
        end = [r"\end{longtable}", r"\endgroup"]
    else:
        start = [r"\begin{table}[!htbp]", r"\centering", caption, rf"\smallskip{setting}"]
        start += [rf"\begin{{tabular}}{{{columns}}}", *head]
        end = [r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join([*start, *body, *end, ""])


def _group_lines(table: ReportTable, widths: dict[int, float]) -> list[str]:
    if not table.groups:
        return []
    size, places = table.group_size, list(widths)
    titles, rules = [""] * table.names, ""
    for start in range(table.names, len(places), size):
        width = sum(widths[place] for place in places[start : start + size])
        title = Entry(table.groups[(places[start] - table.names) // size])
        titles.append(rf"\multicolumn{{{size}}}{{c}}{{{_entry(title, width, False, 'b')}}}")
        rules += rf"\cmidrule(lr){{{start + 1}-{start + size}}}"
    return [" & ".join(titles) + r" \\", rules]


def _entry(entry: Entry, width: float, is_name: bool, align: str) -> str:
    wraps = _length(entry) > width
    text = _breakable(entry.text, width) if wraps else latex_text(entry.text)
    if not is_name:
        text = re.sub(r"(?<!\S)-(?=\d)", "$-$", "--" if entry.text == "-" else text)
    text = rf"\textbf{{{text}}}" if entry.bold else text
    text += r"\rlap{*}" * entry.significant
    text += rf"\,$\pm$\,{entry.spread}" * bool(entry.spread) + f" ({entry.rank})" * bool(entry.rank)
    if wraps:
        side = "raggedright" if is_name else "raggedleft"
        return rf"\parbox[{align}]{{{width / 2:.1f}em}}{{\{side}\strut {text}\strut}}"
    return text


def _breakable(text: str, width: float) -> str:
    """A word wider than its column may break between any two letters, at a price."""
    return " ".join(
        r"\penalty500{}".join(map(latex_text, word))
        if max(_length(Entry(piece, bold=True)) for piece in word.split("-")) > width
        else latex_text(word)
        for word in text.split()
    )
