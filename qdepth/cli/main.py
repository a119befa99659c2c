"""The qdepth command. Status 0: done. 1: a claim is violated. 2: bad input, or no answer."""

import gc
import importlib
import pkgutil
import traceback

import typer

from qdepth.cli import commands

app = typer.Typer(
    help="Make learning theory testable: explicit ReLU networks, symbolic bounds, measured rates.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)


def main(arguments: list[str] | None = None) -> None:
    """Run the command, and turn a refusal into one message."""
    gc.set_threshold(100_000)  # At the default of 700, collections take a fifth of the time that imports do.
    try:
        app(arguments, prog_name="qdepth")
    except (ValueError, OSError, ImportError) as error:
        named = isinstance(error, OSError) and error.filename is not None
        message = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and named else error
        typer.echo(" ".join([f"qdepth: {message}", *getattr(error, "__notes__", ())]), err=True)
        raise SystemExit(2) from None
    except Exception:
        # A fault in code, ours or a user's study. Python's own status, 1, would read as "violated".
        traceback.print_exc()
        raise SystemExit(2) from None
