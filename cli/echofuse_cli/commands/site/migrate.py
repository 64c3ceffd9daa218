import typer

from echofuse_cli.site import open_site


def command() -> None:
    """Create the database's tables, or bring them up to date."""
    with open_site():
        typer.echo("The database is up to date.")
