"""`echofuse labels`: export a site's corrected and accepted contours, to retrain on."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from echofuse_cli.output import print_facts, progress
from echofuse_cli.site import open_site


def command(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="A new folder for the images.")],
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Take simulated studies, not real ones.")
    ] = False,
) -> None:
    """Export the contours that clinicians corrected or accepted, de-identified, for `echofuse retrain`."""
    with open_site() as site, progress("Exporting") as report:
        from echofuse_worker.labels import export_labels

        exported = export_labels(site, folder, simulated=simulated, progress=report)
    print_facts({name.capitalize(): count for name, count in asdict(exported).items()})
    typer.echo("Writing is blacked out, but look through the images before they leave the clinic.")
