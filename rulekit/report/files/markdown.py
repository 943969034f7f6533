"""Tables as GitHub's Markdown."""

from rulekit.report.sections.document import Cell, Row, Table, as_cells
from rulekit.wording import markdown_text


def markdown_table(table: Table) -> str:
    """The table, and its caption below it."""
    headers = list(table.headers)
    for place in range(table.names, len(headers)) if table.groups else ():
        group = table.groups[(place - table.names) // table.group_size]
        headers[place] = f"{group}, {headers[place]}"
    rule = "|".join(" --- " if n < table.names else " ---: " for n in range(len(headers)))
    lines = [_line(headers), f"|{rule}|", *map(_line, [*table.rows, *table.foot])]
    caption = markdown_text(table.caption, starts_line=True)
    return "\n".join([*lines, "", caption] if caption else lines) + "\n"


def _line(row: Row) -> str:
    return f"| {' | '.join(map(_cell, as_cells(row)))} |"


def _cell(cell: Cell) -> str:
    text = markdown_text(cell.text)
    text = f"**{text}**" if cell.bold and text else text
    text += r"\*" * cell.significant
    return text + f" ± {cell.spread}" * bool(cell.spread) + f" ({cell.rank})" * bool(cell.rank)
