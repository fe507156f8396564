"""The `rather` command. Each command parses, calls and prints, and imports what is slow only when it runs."""

import gc
import sys
from importlib.metadata import version
from typing import Annotated

from typer import Exit, Option, Typer

from app.cli import files, recommend, results, service, training
from app.cli.terminal import stderr
from app.errors import RatherError, describe_lack_of_memory

# Imports and chunks of rows make many objects and no garbage. Searching them for cycles took a quarter of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

cli = Typer(
    help="A recommendation service. Settings come from RATHER_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (service, files, training, recommend, results):
    cli.add_typer(group.commands)


@cli.callback(invoke_without_command=True)
def _begin(asks_version: Annotated[bool, Option("--version", help="Print the release.")] = False) -> None:
    if asks_version:
        print(version("rather"))
        raise Exit


def main() -> None:
    if sys.platform == "win32":
        sys.exit("rather: Rather needs Linux or macOS. On Windows, use WSL 2 or Docker.")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        cli()
    except (RatherError, OSError) as error:
        stderr.print(f"rather: {error}")
        sys.exit(1)
    except MemoryError as error:
        stderr.print(f"rather: {describe_lack_of_memory(error)}")
        sys.exit(1)
