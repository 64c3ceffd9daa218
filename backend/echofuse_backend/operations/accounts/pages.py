"""Signing in, one's own account, and the admin's lists of users and tokens."""

import re
import secrets

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from echofuse_backend.http import cookies
from echofuse_backend.http.dependencies import Admin, Database, Enrolling
from echofuse_backend.http.rendering import pages, render
from echofuse_backend.identity import accounts, credentials, passwords, second_factor, signin, single_sign_on
from echofuse_backend.identity.models import Role
from echofuse_backend.identity.schemas import MAX_TOKEN_DAYS, TOKEN_DAYS
from echofuse_backend.platform.errors import NotFound
from echofuse_backend.platform.paging import Paging
from echofuse_backend.platform.settings import Settings

router = pages()

# Anything looser, such as "//host" or "/\host", would let a link send a user on to another site.
_OWN_PAGE = re.compile(r"(/[\w-]+)+", re.ASCII)

_SINGLE_SIGN_ON = "/sign-in/organisation"
_FLOW_COOKIE = "echofuse_sign_in"
_FLOW_LASTS_S = 600


def _own_page(address: str) -> str:
    return address if _OWN_PAGE.fullmatch(address) else "/"


@router.get("/sign-in")
def sign_in_page(request: Request, db: Database, next: str = "/") -> Response:
    organisation = db.settings.oidc_issuer and _SINGLE_SIGN_ON
    return render(request, "accounts/sign_in.html", destination=_own_page(next), organisation=organisation)


@router.get(_SINGLE_SIGN_ON)
def leave_for_the_provider(db: Database, next: str = "/") -> Response:
    from echofuse_backend.identity import oidc  # its libraries would slow every start

    secret = secrets.token_hex(32)
    response = RedirectResponse(oidc.authorization_url(db.settings, secret, _callback(db.settings)), 303)
    response.set_cookie(
        _FLOW_COOKIE,
        f"{secret}:{_own_page(next)}",
        max_age=_FLOW_LASTS_S,
        path=_SINGLE_SIGN_ON,
        httponly=True,
        secure=db.settings.behind_tls,
    )
    return response


@router.get(f"{_SINGLE_SIGN_ON}/callback")
def return_from_the_provider(request: Request, db: Database, state: str = "", code: str = "") -> Response:
    from echofuse_backend.identity import oidc

    secret, _, destination = request.cookies.get(_FLOW_COOKIE, "").partition(":")
    person = oidc.identify(db.settings, secret, _callback(db.settings), state=state, code=code)
    response = RedirectResponse(_own_page(destination), 303)
    response.delete_cookie(_FLOW_COOKIE, path=_SINGLE_SIGN_ON)
    cookies.open_session(db, single_sign_on.sign_in(db, person), request, response)
    return response


def _callback(settings: Settings) -> str:
    if not (settings.oidc_issuer and settings.public_url):
        raise NotFound("This site has no single sign-on.")
    return f"{settings.public_url.rstrip('/')}{_SINGLE_SIGN_ON}/callback"


@router.get("/welcome/{secret}")
def welcome_page(secret: str, request: Request, db: Database) -> Response:
    link = signin.inspect_link(db, secret)
    return render(request, "accounts/welcome.html", link=link, secret=secret, shortest=passwords.MIN_LENGTH)


@router.get("/account")
def account_page(request: Request, db: Database, user: Enrolling, paging: Paging) -> Response:
    return render(
        request,
        "accounts/account.html",
        tokens=accounts.list_tokens(db, user, paging),
        shortest=passwords.MIN_LENGTH,
        must_enrol=request.state.must_enrol,
        recovery_codes_left=second_factor.recovery_codes_left(db, user),
        days=TOKEN_DAYS,
        most_days=MAX_TOKEN_DAYS,
        vouching_days=credentials.VOUCHING_LASTS.days,
    )


@router.get("/admin/users")
def users_page(request: Request, db: Database, admin: Admin, paging: Paging) -> Response:
    return render(request, "admin/users.html", accounts=accounts.list_users(db, paging), roles=list(Role))


@router.get("/admin/tokens")
def tokens_page(request: Request, db: Database, admin: Admin, paging: Paging) -> Response:
    return render(request, "admin/tokens.html", tokens=accounts.list_tokens(db, None, paging))
