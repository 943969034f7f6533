"""The commands that list what rulekit has: `methods` and `datasets`."""

import textwrap
from typing import Annotated

import typer

from rulekit.cli.console import notify_in_one_line, show
from rulekit.errors import InputError


def methods(
    name: Annotated[str | None, typer.Argument(help="Show this method's parameters.")] = None,
) -> None:
    """List the methods, or show one's paper and parameters."""
    from rulekit.cli.method_views import listing, method_page

    show(method_page(name) if name else listing())


app = typer.Typer(help="List the named data sets, or fetch some.", rich_markup_mode=None)

_LINE = "{:<16}{:>7}{:>10}{:>9}  {:<14}{:<11}{}"
_PLACES = {"bundled": "bundled", "cached": "cached", "RULEKIT_DATA": "yours", None: "absent"}
_FOOT = (
    "An absent set is looked for in the folder named by RULEKIT_DATA (where it shows as yours), "
    "and thyroid and phoneme can be fetched. Other sources: openml:ID, uci:ID, openml-task:ID "
    "and openml-suite:ID."
)


@app.callback(invoke_without_command=True)
def datasets(context: typer.Context) -> None:
    if context.invoked_subcommand:
        return
    from rulekit.data.sources.catalogue import GENERATED, catalogue, locate

    rows: list[tuple[object, ...]] = []
    for name, entry in catalogue().items():
        source = f"UCI {entry.uci_id}" if entry.uci_id else entry.origin
        licence = entry.licence if entry.licence.startswith("CC") else "unknown"
        found = locate(name)
        place = _PLACES[found[0] if found else None]
        rows.append(
            (name, f"{entry.rows:,}", entry.features, entry.classes, source, licence, place)
        )
    for name, made in GENERATED.items():
        classes = made.classes or "numeric"
        rows.append((name, f"{made.rows:,}", made.features, classes, made.source, "-", "built in"))
    heading = ("name", "rows", "features", "classes", "source", "licence", "copy")
    lines = [_LINE.format(*row) for row in [heading, *sorted(rows)]]
    lines += ["", "Known damage and differences"]
    for name, entry in sorted(catalogue().items()):
        if entry.damage:
            lines += textwrap.wrap(
                entry.damage,
                80,
                initial_indent=f"{name:<16}",
                subsequent_indent=" " * 16,
                break_on_hyphens=False,
            )
    show("\n".join([*lines, "", *textwrap.wrap(_FOOT, 80, break_on_hyphens=False)]))


@app.command()
def fetch(
    names: Annotated[
        list[str],
        typer.Argument(metavar="NAME...", help="Such as thyroid, openml:61 or openml-suite:CC18."),
    ],
) -> None:
    """Download data sets into the cache, so that they can be used offline."""
    from rulekit.data import DatasetSpec, expand, loading

    failed = False
    waiting = [DatasetSpec(name=name) for name in names if name.strip()]
    while waiting:
        spec = waiting.pop(0)
        try:
            if (members := expand(spec)) != [spec]:
                waiting[:0] = members
            else:
                show(f"{spec.label}: {loading.fetch(spec)}")
        except InputError as error:
            notify_in_one_line(error)
            failed = True
    if failed:
        raise typer.Exit(2)
