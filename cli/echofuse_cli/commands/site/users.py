import sys
from typing import Annotated, Literal

import typer

from echofuse.base.errors import InputError
from echofuse_cli.output import print_table
from echofuse_cli.site import open_site

app = typer.Typer(help="Add and manage accounts.")

AccountName = Annotated[str, typer.Argument(help="The name to sign in with.")]
RoleName = Literal["clinician", "researcher", "admin"]


@app.command()
def add(
    name: AccountName,
    role: Annotated[RoleName, typer.Option()],
    no_password: Annotated[bool, typer.Option("--no-password", help="For tokens and links only.")] = False,
) -> None:
    """Add an account. Its password is asked for, or read from standard input."""
    password = None if no_password else _ask_for_password()
    with open_site() as site:
        from echofuse_backend.identity.accounts import add_user
        from echofuse_backend.identity.models import Role

        with site.transaction() as db:
            user = add_user(db, None, name=name, role=Role(role), password=password)
        typer.echo(f"Added the {user.role} {user.name}.")


def _ask_for_password() -> str:
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    if not (password := sys.stdin.readline().rstrip("\r\n")):
        raise InputError("Send a password on standard input, or pass --no-password.")
    return password


@app.command("list")
def list_accounts() -> None:
    """List the accounts."""
    with open_site() as site, site.transaction() as db:
        from echofuse_backend.identity.accounts import list_users
        from echofuse_backend.platform.paging import PageRequest

        users = list_users(db, PageRequest(limit=sys.maxsize)).items
        print_table(
            ["Name", "Role", "State"], [(u.name, u.role, "active" if u.active else "inactive") for u in users]
        )


@app.command()
def change(
    name: AccountName,
    role: Annotated[RoleName | None, typer.Option()] = None,
    active: Annotated[bool | None, typer.Option("--activate/--deactivate")] = None,
    oidc_subject: Annotated[
        str | None, typer.Option(help="Hand the account to single sign-on, for the person with this `sub`.")
    ] = None,
    reset_second_factor: Annotated[
        bool, typer.Option("--reset-second-factor", help="Remove a lost authenticator app.")
    ] = False,
) -> None:
    """Change an account's role or how it signs in, or switch it off or on."""
    with open_site() as site:
        from echofuse_backend.identity import second_factor, single_sign_on
        from echofuse_backend.identity.accounts import update_user, user_named
        from echofuse_backend.identity.models import Role

        with site.transaction() as db:
            user = update_user(
                db, None, user_named(db, name).id, role=Role(role) if role else None, active=active
            )
            if oidc_subject:
                single_sign_on.tie(db, user, oidc_subject)
            if reset_second_factor:
                second_factor.remove(db, None, user)
        typer.echo(f"{user.name} is an {'active' if user.active else 'inactive'} {user.role}.")


@app.command()
def link(name: AccountName) -> None:
    """Print a one-time link with which the user chooses a new password."""
    with open_site() as site:
        from echofuse_backend.identity.accounts import issue_link, user_named

        with site.transaction() as db:
            path = issue_link(db, None, user_named(db, name)).path
        typer.echo((site.settings.public_url or "http://127.0.0.1:8000").rstrip("/") + path)
