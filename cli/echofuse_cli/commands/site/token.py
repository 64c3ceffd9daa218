from typing import Annotated

import typer

from echofuse_cli.site import open_site


def command(
    name: Annotated[str, typer.Argument(help="The account's name.")],
    days: Annotated[int, typer.Option(min=1, max=366, help="How long it lasts.")] = 90,
    label: Annotated[
        str, typer.Option(help="What it is for, as the account's page will show.")
    ] = "command line",
) -> None:
    """Print a new API token, and nothing else."""
    with open_site() as site:
        from echofuse_backend.identity.accounts import issue_token, user_named

        with site.transaction() as db:
            issued = issue_token(db, user_named(db, name), label=label, days=days)
        typer.echo(issued.token)
