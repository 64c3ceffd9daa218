import os
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from echofuse_cli import server
from echofuse_cli.site import open_site


def command(
    port: server.Port = 8000,
    folder: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="By default echofuse-demo, here or in ECHOFUSE_DATA_DIR."),
    ] = None,
) -> None:
    """Run the web app and a worker on sample data, and print a sign-in link for each role."""
    own_site: dict[str, Any] = {
        "data_dir": folder or Path(os.environ.get("ECHOFUSE_DATA_DIR", ""), "echofuse-demo"),
        "log_level": os.environ.get("ECHOFUSE_LOG_LEVEL") or "WARNING",
        # Never those of a real site.
        **dict.fromkeys(("database_url", "broker_url", "files_url", "public_url", "oidc_issuer")),
        "require_totp": False,
    }
    with open_site(**own_site) as site, server.listen("127.0.0.1", port) as listener:
        from echofuse_backend.operations import demo

        chores = [partial(demo.publish_when_trained, site)]
        if demo.claim_folder(site):
            typer.echo("Making the samples...")
            site.disconnect()
            _in_own_process(partial(demo.fill, site))
            chores.append(partial(demo.add_later_studies, site))

        url = server.address(site, listener)
        links = "\n".join(f"  {name:<11} {url}{path}" for name, path in demo.sign_in_links(site).items())
        typer.echo(f"Echofuse is at {url}, with its data in {site.settings.data_dir}\nSign in as:\n{links}")
        typer.echo("Press Ctrl-C to stop.")
        server.run(site, listener, with_worker=True, chores=chores)


def _in_own_process(work: Callable[[], None]) -> None:
    """The worker will fork from this process, which must therefore start no library's threads."""
    from multiprocessing import get_context

    def run() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
        work()

    process = get_context("fork").Process(target=run)
    process.start()
    process.join()
    if process.exitcode:
        raise typer.Exit(1)
