"""`echofuse retrain`: train the tissue network on a site's own labels, or rebuild the shipped one."""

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
            help="A folder of frames such as p1_a4c_ed.png, each beside p1_a4c_ed_labels.png "
            "(1 cavity, 2 myocardium, 3 left atrium).",
        ),
    ],
    output: Annotated[Path, typer.Argument(help="A new folder for the model.")],
    minutes: Annotated[float, typer.Option(min=0, help="How long to train the outlines.")] = 20,
    model: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="The model to improve on, if not the one in use."),
    ] = None,
    encoder: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="Train afresh from these ResNet-18 weights (safetensors), and not from the model in use.",
        ),
    ] = None,
    clips: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="Also train view recognition on the loops in this folder's a4c, a2c, a3c, a5c and other.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the weights and the augmentation.")] = 0,
) -> None:
    """Fine-tune the outlines on labelled frames, and compare them with those of the model in use."""
    from echofuse.echo.training.tissue.retrain import retrain

    with progress("Training") as report:
        done = retrain(
            labels,
            output,
            minutes=minutes,
            present=model,
            encoder=encoder,
            clips=clips,
            random_state=seed,
            progress=report,
        )
    typer.echo(f"Trained on {done.frames} frames for {done.steps} steps.")
    found = done.comparison
    if found.patients:
        typer.echo(
            f"Dice on {found.frames} held-out frames of {found.patients} patients: {found.dice:.3f}, "
            f"against the present model's {found.present_dice:.3f}."
        )
    if found.least_gain is None:
        typer.echo("Too few patients were held out to say whether it is better. Label 20 or more.")
    elif not found.better:
        typer.echo("That is no clear gain. Keep the present model.")
    else:
        typer.echo("It is better. Give the folder to an admin, or to `echofuse trace --model`.")
