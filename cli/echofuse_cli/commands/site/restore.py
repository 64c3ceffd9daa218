from pathlib import Path
from typing import Annotated

import typer

from echofuse_cli.output import InputFile
from echofuse_cli.site import open_site


def command(
    file: InputFile,
    key: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A file with the backup's secret key.")
    ] = None,
) -> None:
    """Fill an empty site from a backup. Jobs that were unfinished run again."""
    with open_site(migrated=False) as site:
        from echofuse_backend.operations.backup import restore

        contents = restore(site, file, key)
    typer.echo(f"Restored {contents.rows} rows and {contents.files} files.")
