"""The `rulekit` command. Heavy libraries are imported inside the command that needs them."""

import errno
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import rulekit
from rulekit.cli import (
    catalogues,
    experiments,
    models,
    results,
)
from rulekit.cli.console import discard, notify, notify_in_one_line, while_read
from rulekit.cli.stopping import stop_message, until_stopped
from rulekit.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130
# Importing pandas makes many objects and no garbage, so frequent collections only cost time.
OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    help="Run experiments with classifiers that people can read, or get rules from your own table.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    experiments.init,
    experiments.run,
    results.stats,
    results.report,
    experiments.compare,
    models.fit,
    models.rules,
    models.predict,
    models.explain,
    models.diff,
    models.validate,
    models.reducts,
    catalogues.methods,
):
    app.command()(_command)
app.add_typer(catalogues.app, name="datasets")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rulekit {rulekit.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def exit_status(arguments: Sequence[str]) -> int:
    """Run one command. Bad input is one line; any other exception is a bug, and shows as one."""
    status = 0
    try:
        with warnings.catch_warnings(), while_read(sys.stdout):
            warnings.showwarning = lambda message, *_, **__: notify_in_one_line(message)
            command = typer.main.get_command(app)
            status = command.main(list(arguments) or ["--help"], "rulekit", standalone_mode=False)
            sys.stdout.flush()
    except InputError as error:
        notify_in_one_line(error)
        return BAD_INPUT
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        path = context.command_path if context else "rulekit"
        notify_in_one_line(f"{error.format_message()} See `{path} --help`.")
        return BAD_INPUT
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            notify_in_one_line(f"{error.filename or 'the output'}: {error.strerror}; make room.")
        elif error.filename:  # even asking whether a file is there can fail
            notify_in_one_line(f"{error.filename}: {error.strerror}; check the path.")
        else:
            raise
        return BAD_INPUT
    if status == INTERRUPTED:
        notify(stop_message(arguments))
    return status if isinstance(status, int) else 0


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe or file gets the users' names whole, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = sys.argv[1:]
    status = until_stopped(lambda: exit_status(arguments), stop_message(arguments))
    try:
        sys.stdout.flush()
    except OSError:  # exit_status has said what there is to say
        discard(sys.stdout)
    gc.freeze()  # spares the last collection
    sys.exit(status)
