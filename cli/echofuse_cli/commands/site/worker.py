import socket
from typing import Annotated

import typer

from echofuse_cli.site import open_site, require_files


def command(
    check: Annotated[
        bool, typer.Option("--check", help="Only test whether a worker is alive on this host.")
    ] = False,
) -> None:
    """Run a worker alone. Start more, here or on other hosts, to run more jobs at once."""
    with open_site(migrated=not check) as site:
        if check:
            from echofuse_backend.operations.monitoring.service import workers

            with site.transaction() as db:
                alive = any(worker.alive and worker.host == socket.gethostname() for worker in workers(db))
            typer.echo("A worker is alive on this host." if alive else "No worker is alive on this host.")
            raise typer.Exit(0 if alive else 1)

        from echofuse_worker.supervisor import supervise

        require_files(site)
        supervise(site)
