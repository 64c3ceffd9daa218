"""The `echofuse` command. Its modules import nothing heavy until they run, so help appears at once."""

import atexit
import gc
import pkgutil
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from echofuse import __version__
from echofuse.base.errors import InputError, SolverError
from echofuse_cli import commands


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Bad input is a sentence and exit status 2, never a traceback."""
        try:
            return super().invoke(ctx)
        except (InputError, SolverError) as error:
            message = str(error)
        except BrokenPipeError:
            raise
        except OSError as error:
            message = (
                f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error)
            )
        typer.echo(f"Error: {message}", err=True)
        raise typer.Exit(2)


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"echofuse {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """An open echo-lab workbench. Research software, not a medical device."""
    atexit.register(gc.freeze)  # or leaving would take a fifth of a second, to free the libraries' objects


def _add_commands() -> None:
    found = pkgutil.walk_packages(commands.__path__, f"{commands.__name__}.")
    modules = {each.name.rpartition(".")[2].replace("_", "-"): each.name for each in found if not each.ispkg}
    for name in sorted(modules):
        module = import_module(modules[name])
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, no_args_is_help=True)
        else:
            app.command(name)(module.command)


_add_commands()
