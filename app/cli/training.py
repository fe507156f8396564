"""The commands that learn from the log."""

import time
from typing import Annotated

from pydantic_core import to_json
from typer import Option, Typer

from app.cli.terminal import migrated_database, progress_bar, stderr
from app.errors import RatherError
from app.settings import Settings

AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]

commands = Typer()


@commands.command()
def train(as_json: AsJson = False) -> None:
    """Train once, in the foreground, and publish the model."""
    from app.training import run as training
    from app.training.records import describe_model, describe_run

    settings = Settings.from_environment()
    with migrated_database(settings) as database, progress_bar("Training") as show:
        if (run := training.train(database, settings, show)) is None:
            stderr.print("Another run is under way; waiting for it to end.")
        while run is None:
            time.sleep(0.5)
            run = training.train(database, settings, show)
        model = database.read(describe_model, run.model_version) if run.model_version else None
        show(1)

    if as_json:
        print(to_json({**describe_run(run), "model": model}).decode())
    elif model:
        sizes = ", ".join(f"{count:,} {name}" for name, count in model["data"].items())
        pinned = [] if model["active"] else ["An older model is pinned, and serves until DELETE /models/pin."]
        print(f"Published model {model['version']}, from {sizes}.", *model["notes"], *pinned, sep="\n")
    elif run.state == "skipped":
        print(f"Skipped: {run.reason}")
    if run.state in ("rejected", "failed"):
        raise RatherError(f"Run {run.id} {run.state}: {run.reason}")
