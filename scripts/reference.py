"""Write docs/reference/ from the declarations: `python -m scripts.reference`."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

from rulekit.cli import app
from rulekit.experiment.config.keys import Config
from rulekit.methods.parameters import declared_parameters, summary
from rulekit.methods.steps.table import STEPS
from rulekit.methods.table import METHODS
from rulekit.model.file import ModelFile

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
NOTE = "<!-- Written by `python -m scripts.reference`. Edit the declarations, not this file. -->"
# From this many commands, a flag with one meaning is listed once.
SHARED_BY = 4
TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false"}


def table(headers: list[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    if cells:
        lines = [headers, ["---"] * len(headers), *cells]
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)


def shown(default: Any) -> str:
    if default in (None, "", [], {}, ()):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def flag_row(param: Any) -> tuple[str, str]:
    if param.param_type_name == "argument":
        return f"`{param.metavar or param.name.upper()}`", param.help or ""
    value = "" if param.is_flag else f" {param.metavar or param.name.upper()}"
    default = (
        "" if param.is_flag or not shown(param.default) else f" Default: {shown(param.default)}."
    )
    return f"`{max(param.opts, key=len)}{value}`", param.help + default


def commands() -> Iterator[str]:
    found = dict(typer.main.get_command(app).commands)
    found["datasets fetch"] = found["datasets"].commands["fetch"]
    rows = {name: [flag_row(param) for param in own.params] for name, own in found.items()}
    takers = {
        row: [name for name in rows if row in rows[name]] for own in rows.values() for row in own
    }
    shared = {row: names for row, names in takers.items() if len(names) >= SHARED_BY}
    yield "# Commands and flags"
    yield "A column goes by its name or its position from 1, and `COLS` is a list with commas."
    for name, command in found.items():
        yield from (f"## {name}", " ".join(command.help.split()))
        yield from table(["Takes", "Meaning"], (row for row in rows[name] if row not in shared))
        if also := [row[0].split()[0].rstrip("`") + "`" for row in rows[name] if row in shared]:
            yield f"Of the [shared flags](#shared-flags): {', '.join(also)}."
    yield "## Shared flags"
    yield from table(["Takes", "Meaning"], shared)


def parameters() -> Iterator[str]:
    yield "# Methods, steps and their parameters"
    yield "Set one with `--set KEY=VALUE`, under `params` in a config, or as a keyword in Python."
    entries = {
        name: (own.paper, {task: own.estimator_class(task) for task in own.tasks})
        for name, own in METHODS.items()
    } | {name: (own.paper, {"": own.kind}) for name, own in STEPS.items()}
    for name, (paper, classes) in entries.items():
        first, *_ = classes.values()
        source = f" Source: {paper}." * bool(re.search(r"\d{4}", paper))
        yield from (f"## {name}", " ".join(summary(first).split()) + source)
        tasks: dict[tuple[str, str, str], list[str]] = {}
        for task, kind in classes.items():
            for key, own in declared_parameters(kind).items():
                tasks.setdefault((f"`{key}`", shown(own.default), own.help), []).append(task)
        rows = [
            (key, default, text + f" For {own[0]}." * (len(own) < len(classes)))
            for (key, default, text), own in tasks.items()
        ]
        yield from table(["Parameter", "Default", "Meaning"], rows)


def type_words(schema: dict[str, Any]) -> str:
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return "any" if name == "JsonValue" else f"[{name}](#{name.lower()})"
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return ", ".join(map(shown, values))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(map(type_words, options)))
    if schema.get("type") == "array":
        return f"list of {type_words(schema['items'])}" if schema.get("items") else "list"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"map to {type_words(values)}" if isinstance(values, dict) else "map"
    return TYPES.get(schema.get("type", "any"), schema.get("type", "any"))


def structures(schema: dict[str, Any]) -> Iterator[str]:
    for name, own in {"Top level": schema, **schema["$defs"]}.items():
        if keys := own.get("properties"):
            yield f"## {name}"
            if (text := own.get("description")) and own is not schema:
                yield " ".join(text.split())
            described = any("description" in key for key in keys.values())
            rows = [
                [
                    f"`{key}`",
                    type_words(about),
                    "required" if key in own.get("required", ()) else _default(about),
                    *[about.get("description", "")] * described,
                ]
                for key, about in keys.items()
            ]
            yield from table(["Key", "Holds", "Default", *["Meaning"] * described], rows)


def _default(schema: dict[str, Any]) -> str:
    """A structure's defaults stand in its own table."""
    return "" if isinstance(default := schema.get("default"), dict) else shown(default)


def config() -> Iterator[str]:
    yield "# The config's keys"
    yield "[Experiments](../experiments.md) says how they work together. One item needs no list."
    yield from structures(Config.model_json_schema())


def model_file() -> Iterator[str]:
    yield "# The model file's keys"
    yield "[The model file](../model-format.md) says how a prediction follows from them."
    yield from structures(ModelFile.model_json_schema())


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{page.__name__.replace('_', '-')}.md": "\n\n".join([NOTE, *page()]) + "\n"
        for page in (commands, config, parameters, model_file)
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, "utf-8")
