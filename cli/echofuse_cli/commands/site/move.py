from pathlib import Path
from typing import Annotated

import typer

from echofuse_cli.site import open_site


def command(
    folder: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="The stopped site's data folder.")
    ],
) -> None:
    """Move a site from its data folder to the database and the bucket that the settings now name."""
    with open_site(migrated=False) as site:
        from echofuse_backend.operations.backup import move

        contents = move(site, folder)
    typer.echo(
        f"Copied {contents.rows} rows and {contents.files} files. "
        "The folder still holds patients' data: empty it once the site works."
    )
