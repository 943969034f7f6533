"""Orange's tables, in which a row of types and a row of roles follow the header."""

from rulekit.data.table import Declared, Table

_TYPES: dict[str, Declared] = {
    **dict.fromkeys(["d", "discrete", "categorical"], "nominal"),
    **dict.fromkeys(["c", "continuous", "numeric"], "numeric"),
    **dict.fromkeys(["s", "string", "text"], "string"),
    **dict.fromkeys(["t", "time"], "date"),
}
_ROLES = {"c", "class", "m", "meta", "i", "ignore", "w", "weight"}


def is_orange(rows: list[list[str]]) -> bool:
    """`rows` are those below the header. A nominal column may list its labels for its type."""
    return (
        len(rows) > 1
        and all(kind in _TYPES or " " in kind for kind in rows[0])
        and any(rows[1])
        and all(word in _ROLES or "=" in word for cell in rows[1] for word in cell.split())
        # Single letters may be data, as grades are, unless some column has no role.
        and (not all(rows[1]) or any(kind in _TYPES and len(kind) > 1 for kind in rows[0]))
    )


def declare_as_orange(table: Table, rows: list[list[str]]) -> None:
    targets = []
    for name, kind, cell in zip(table.names, rows[0], rows[1], strict=True):
        table.declared[name] = _TYPES.get(kind, "nominal")
        if (roles := _ROLES.intersection(cell.split())) & {"c", "class"}:
            targets.append(name)
        elif roles:
            table.unused[name] = f"marked {min(roles)!r}"
    table.declare_targets(targets)
