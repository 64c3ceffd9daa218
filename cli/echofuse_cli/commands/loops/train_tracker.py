"""`echofuse train-tracker`: rebuild the network that follows the wall."""

from pathlib import Path
from typing import Annotated

import typer

from echofuse_cli.output import progress


def command(
    labels: Annotated[
        Path,
        typer.Argument(
            exists=True,
            file_okay=False,
            help="Labelled frames as for `echofuse retrain`, with end-diastole and end-systole of each view.",
        ),
    ],
    loops: Annotated[list[Path], typer.Argument(exists=True, help="Real apical loops. They need no labels.")],
    output: Annotated[Path, typer.Option(dir_okay=False, help="The ONNX file to write.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to train, on one core.")] = 80,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the weights and the simulation.")] = 0,
) -> None:
    """Train the wall tracker from nothing: on simulated motion, and then on real loops too."""
    from echofuse.echo.training.extra import require_torch

    require_torch()
    from echofuse.echo.training.tracker.train import train_tracker

    with progress("Training") as report:
        steps = train_tracker(labels, loops, output, minutes=minutes, random_state=seed, progress=report)
    typer.echo(
        f"Trained for {steps} steps. To use it, put it in the place of echofuse/echo/model/tracker.onnx."
    )
