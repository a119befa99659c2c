"""The qdepth command. Status 0: done. 1: a claim is violated. 2: bad input, or no answer."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
import traceback
import warnings
from typing import Annotated

import typer

from qdepth.cli import commands
from qdepth.cli.own_statements import with_own_statements

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for module in pkgutil.iter_modules(commands.__path__):
    command = importlib.import_module(f"{commands.__name__}.{module.name}").command
    # A formula may start with a minus sign. A misspelt option is still refused, as an extra argument.
    settings = {"ignore_unknown_options": module.name in ("approx", "prove")}
    # Unless it is given, the list of commands cuts each summary off at the end of its line.
    summary = command.__doc__.split("\n\n")[0]
    app.command(module.name, short_help=summary, context_settings=settings)(with_own_statements(command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("qdepth", version("qdepth"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Make learning theory testable: explicit ReLU networks, symbolic bounds, measured rates."""


def main(arguments: list[str] | None = None) -> None:
    """Run the command, and turn a refusal into one message."""
    gc.set_threshold(100_000)  # At the default of 700, collections take a fifth of the time that imports do.
    atexit.register(gc.freeze)  # A last collection over all of sympy would take a tenth of a short command.
    # Tables and formulas have characters that a narrower encoding, as of a pipe on Windows, would refuse.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    warnings.formatwarning = lambda message, *_, **__: f"qdepth: warning: {message}\n"
    try:
        app(arguments, prog_name="qdepth")
    except (ValueError, OSError, ImportError, MemoryError) as error:
        typer.echo(" ".join([f"qdepth: {_cause(error)}", *getattr(error, "__notes__", ())]), err=True)
        raise SystemExit(2) from None
    except Exception:
        # A fault in code, ours or a user's study. Python's own status, 1, would read as "violated".
        traceback.print_exc()
        raise SystemExit(2) from None


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}".strip()
    return str(error)
