"""Tables as GitHub's Markdown."""

from rulekit.report.sections.document import Entry, ReportRow, ReportTable, as_entries
from rulekit.wording import markdown_text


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
