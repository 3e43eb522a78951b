"""The command line. Each module of `syntapse.api.commands` lists its commands in `COMMANDS`."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from . import commands


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"syntapse {version('syntapse')}")
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Evolve neural networks from attribute grammars."""


def build_app() -> typer.Typer:
    # Without markup, brackets in help and in users' arguments stay text, and Rich is not imported for --help.
    app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        for command in getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), "COMMANDS", []):
            app.command()(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Exits with 2 on bad input and with 1 when the system fails us, with a message and no traceback."""
    try:
        build_app()(arguments, prog_name="syntapse")
    except (ValueError, OSError) as error:
        from ..grammar.errors import InputError

        if not isinstance(error, InputError | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except ArithmeticError as error:
        from ..interpreter import NetworkFailure

        if not isinstance(error, NetworkFailure):
            raise
        print(f"error: The network gives no result: {error}.", file=sys.stderr)
        sys.exit(2)
