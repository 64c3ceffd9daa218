from typing import Annotated

import typer

from echofuse_cli import server
from echofuse_cli.site import open_site, require_files


def command(
    port: server.Port = 8000,
    host: server.Host = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Run a worker too.")] = True,
) -> None:
    """Run the web app, a worker and any DICOM receiver, on the data in ECHOFUSE_DATA_DIR."""
    with open_site() as site, server.listen(host, port) as listener:
        from echofuse_backend.identity.accounts import has_admin, issue_link
        from echofuse_backend.identity.models import Purpose

        require_files(site)
        receive = server.open_receiver(site)
        url = server.address(site, listener)
        with site.transaction() as db:
            link = None if has_admin(db) else issue_link(db, None, None, Purpose.FIRST_ADMIN)
        typer.echo(f"Echofuse is at {url}, with its data in {site.settings.data_dir}")
        if link:
            typer.echo(f"Create the first admin with this link, which works once:\n  {url}{link.path}")
        server.run(site, listener, with_worker=worker, receive=receive)
