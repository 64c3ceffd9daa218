"""Signing in through a real provider, which insists on PKCE."""

import re
from datetime import timedelta

import pytest

from echofuse_backend.identity import accounts, single_sign_on
from echofuse_backend.identity.models import Role
from echofuse_backend.platform.database import now
from tests.service.access.provider import CLIENT_SECRET, Provider
from tests.service.clinic.samples import API, ok
from tests.service.servers import free_port

START = "/sign-in/organisation"
DOCTORS = "CN=Echo lab,OU=Cardiology"


@pytest.fixture(scope="module")
def provider():
    with Provider(f"http://localhost{START}/callback") as provider:
        provider.configure()
        yield provider


@pytest.fixture
def changes():
    return {}


@pytest.fixture
def settings(provider, changes):
    return {
        "public_url": "http://localhost",
        "require_totp": True,
        "oidc_issuer": provider.issuer,
        "oidc_client_secret": CLIENT_SECRET,
        "oidc_scopes": "openid",
        "oidc_clinician_groups": f"{DOCTORS}; locums",
        "oidc_researcher_groups": "science",
    } | changes


def leave(browser, query=""):
    return browser.get(START + query, follow_redirects=False).headers["Location"]


@pytest.fixture
def sign_in(provider, client_for):
    def as_person(username, name, groups, query=""):
        provider.enrol(username, name, groups)
        browser = client_for()
        browser.answer = browser.get(
            provider.authorise(leave(browser, query), username), follow_redirects=False
        )
        browser.account = browser.get(f"{API}/me").json()
        return browser

    return as_person


def test_groups_give_the_role_and_take_it_away(sign_in):
    first = sign_in("ana", "Ana Müller", ["canteen", DOCTORS], "?next=/cohort")
    assert first.answer.headers["Location"] == "/cohort"
    assert first.account.items() >= {"name": "Ana Müller", "role": "clinician"}.items()
    assert first.get(f"{API}/studies").status_code == 200

    moved = sign_in("ana", "Ana Married", ["science"], "?next=//elsewhere.invalid")
    assert moved.answer.headers["Location"] == "/"
    assert (moved.account["id"], moved.account["role"]) == (first.account["id"], "researcher")
    assert first.get(f"{API}/me").status_code == 401
    assert sign_in("ana", "Ana", ["science", "locums"]).account["role"] == "researcher"

    assert "none of the groups" in sign_in("ana", "Ana", ["canteen"]).answer.text
    assert moved.get(f"{API}/me").status_code == 401


def test_tokens_rest_while_the_provider_has_not_vouched_for_a_week(sign_in, site, client_for):
    user_id = sign_in("eve", "Eve", ["science"]).account["id"]
    script = client_for("Eve", Role.RESEARCHER)
    for days, status in ((6, 200), (8, 401)):
        with site.transaction() as db:
            accounts.get_user(db, user_id).vouched_at = now() - timedelta(days=days)
        assert script.get(f"{API}/me").status_code == status
    assert "work for 7 days" in sign_in("eve", "Eve", ["science"]).get("/account").text
    assert script.get(f"{API}/me").status_code == 200


def test_a_matching_name_takes_over_no_account(sign_in, client_for):
    local = client_for("Bo", Role.ADMIN)
    accounts = [sign_in(username, "bo", ["science"]).account for username in ("Bo", "bo2")]
    assert [account["name"] for account in accounts] == ["bo (2)", "bo (3)"]
    assert ok(local.get(f"{API}/me"))["role"] == "admin"


def test_the_operator_can_hand_an_account_over_and_it_then_has_no_other_way_in(
    sign_in, site, admin, researcher
):
    stray = sign_in("cy", "Cy", ["science"]).account["id"]
    with site.transaction() as db:
        subject, accounts.get_user(db, stray).oidc_subject = accounts.get_user(db, stray).oidc_subject, None
        single_sign_on.tie(db, accounts.get_user(db, researcher.user.id), subject)
    browser = sign_in("cy", "Cy", ["science"])
    assert browser.account["id"] == researcher.user.id
    assert researcher.get(f"{API}/me").status_code == 401
    csrf = {"X-CSRF-Token": re.search(r'name="csrf-token" content="(\w+)', browser.get("/account").text)[1]}
    assert browser.put(f"{API}/me/password", json={"new_password": "x" * 12}, headers=csrf).status_code == 409
    assert admin.post(f"{API}/admin/users/{researcher.user.id}/link").status_code == 409
    ok(admin.patch(f"{API}/admin/users/{researcher.user.id}", json={"active": False}))
    assert "deactivated" in sign_in("cy", "Cy", ["science"]).answer.text


def test_an_answer_works_once_and_only_in_the_browser_that_asked(provider, client_for):
    provider.enrol("di", "Di", ["science"])
    own, other = client_for(), client_for()
    back, others_state = provider.authorise(leave(own), "di"), re.search(r"state=\w+", leave(other))[0]
    cookie = {"Cookie": f"echofuse_sign_in={own.cookies['echofuse_sign_in']}"}
    assert [browser.get(back).status_code for browser in (client_for(), other)] == [403, 403]
    assert own.get(back, follow_redirects=False).status_code == 303
    assert client_for().get(back, headers=cookie).status_code == 403
    unspent = provider.authorise(leave(own), "di")
    assert other.get(re.sub(r"state=\w+", others_state, unspent)).status_code == 403


def test_a_statement_made_for_another_request_is_refused(provider, anonymous):
    provider.enrol("di", "Di", ["science"])
    back = provider.authorise(re.sub(r"nonce=\w+", "nonce=other", leave(anonymous)), "di")
    assert "could not be verified" in anonymous.get(back).text


@pytest.mark.parametrize("changes", [{"oidc_client_secret": "mistyped"}])
def test_a_wrong_client_secret_signs_nobody_in(sign_in):
    assert sign_in("di", "Di", ["science"]).answer.status_code == 403


def test_a_provider_that_is_down_is_named(site, anonymous):
    site.settings = site.settings.model_copy(update={"oidc_issuer": f"http://127.0.0.1:{free_port()}"})
    assert "sign-in service is not answering" in anonymous.get(START).text
    assert "Sign in through your organisation" in anonymous.get("/sign-in").text
