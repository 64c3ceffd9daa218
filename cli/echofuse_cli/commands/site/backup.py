from pathlib import Path
from typing import Annotated

import typer

from echofuse_cli.site import open_site


def command(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to make.")],
    encrypt: Annotated[bool, typer.Option(help="Encrypt it with age.")] = True,
) -> None:
    """Copy the database and the stored files into one encrypted file. The site can stay in use."""
    with open_site(migrated=False) as site:  # a backup before an upgrade must find the data untouched
        from echofuse_backend.operations.backup import back_up, keys

        contents = back_up(site, file, encrypted=encrypt)
        key_file = keys.secret_key_file(site.settings)
    guard = "" if encrypt else " They are not encrypted: guard them as patient data."
    typer.echo(f"Saved {contents.rows} rows and {contents.files} files.{guard}")
    if encrypt and key_file.exists():
        typer.echo(
            f"No backup opens without the key in {key_file}, and that would be lost with this machine.\n"
            "Copy its one line to two places away from the backups, such as a password manager and a safe.\n"
            "Then delete that file: making backups does not need it.",
            err=True,
        )
