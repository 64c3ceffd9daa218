"""An admin's day on a new site, from the first link to the audit trail."""

import pandas as pd
import pyotp
import pytest

from echofuse_backend.identity.accounts import add_user
from echofuse_backend.identity.models import Role
from tests.browser.steps import press
from tests.service.live import LiveServer

expect = pytest.importorskip("playwright.sync_api", reason="needs the checks extra").expect

PASSWORD = "a long enough password"


@pytest.fixture(scope="module")
def new_site(browser, tmp_path_factory):
    """A site with no worker, so that jobs stay queued until a test starts one."""
    with LiveServer(tmp_path_factory.mktemp("new-site"), worker=False) as site:
        yield site


def figure(page, label):
    return page.locator(".stat", has=page.get_by_text(label, exact=True)).locator(".value")


def test_the_first_admin_invites_a_user_and_manages_their_access(visit, check, new_site):
    page = visit(site=new_site)
    page.goto(new_site.process.wait_for(r"/welcome/[\w-]+")[0])
    check(page, "welcome")
    page.get_by_label("Name").fill("Root")
    page.get_by_label("Choose a password").fill(PASSWORD)
    press(page, "Continue")
    page.wait_for_url("**/admin")

    page.goto("/admin/users")
    press(page, "Add user")
    page.get_by_role("textbox", name="Name").fill("Invited")
    page.get_by_role("dialog").get_by_label("Role").select_option("researcher")
    press(page, "Add and make a link")
    link = page.locator("#secret[open] pre").inner_text()
    check(page, "users-link")
    with page.expect_navigation():
        press(page, "Done")

    guest = visit(site=new_site)
    guest.goto(link)
    guest.get_by_label("Choose a password").fill(PASSWORD)
    press(guest, "Continue")
    guest.wait_for_url("**/datasets")
    guest.refusals += [404, 403]
    guest.goto(link)
    expect(guest.locator("main")).to_contain_text("This link has been used")
    guest.goto("/admin")
    expect(guest.locator("main")).to_contain_text("for admins only")
    check(guest, "forbidden")
    press(guest, "Sign out")
    guest.wait_for_url("**/sign-in")

    guest.goto("/models")
    guest.get_by_label("Name").fill("invited")
    guest.get_by_label("Password").fill("not the password")
    guest.refusals.append(401)
    guest.keyboard.press("Enter")
    expect(guest.get_by_role("alert")).to_contain_text("wrong")
    check(guest, "sign-in")
    guest.get_by_label("Password").fill(PASSWORD)
    guest.keyboard.press("Enter")
    guest.wait_for_url("**/models")

    script = new_site.client("Invited", "researcher")
    page.goto("/admin/tokens")
    check(page, "tokens")
    press(page.get_by_role("row", name="Invited"), "Revoke")
    with page.expect_navigation():
        press(page.get_by_role("dialog"), "Revoke")
    assert script.get("/api/v1/me").status_code == 401

    page.goto("/admin/users")
    press(page.get_by_role("row", name="Invited"), "Change role")
    page.get_by_role("dialog").get_by_role("combobox").select_option("clinician")
    press(page, "Save role")
    expect(page.get_by_role("row", name="Invited")).to_contain_text("Clinician")
    check(page, "users")
    guest.reload()
    expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()

    page.locator("main").get_by_role("link", name="Root", exact=True).click()
    expect(page.get_by_role("row", name="user.role.clinician")).to_contain_text("Invited")
    check(page, "audit")


def test_an_admin_watches_the_queue_and_cancels_and_retries(visit, check, new_site):
    page = visit("Operator", "admin", site=new_site)
    page.goto("/admin")
    expect(page.get_by_text("No worker is running")).to_be_visible()
    expect(figure(page, "Queued")).to_have_text("0")

    researcher = new_site.client("Busy", "researcher")
    table = researcher.dataset(pd.DataFrame({"secret column": ["a"] * 9, "x": range(9)}))
    doomed, unwanted = (
        researcher.submit("two_sample", dataset_id=table, group="secret column") for _ in "12"
    )
    expect(figure(page, "Queued")).to_have_text("2")
    expect(figure(page, "Oldest wait")).to_contain_text("s")

    page.goto("/admin/jobs")
    press(page.get_by_role("row", name=unwanted[:8]), "Cancel")
    press(page.get_by_role("dialog"), "Cancel")
    expect(page.get_by_role("row", name=unwanted[:8])).to_contain_text("Cancelled")

    new_site.launch("worker")
    expect(page.get_by_role("row", name=doomed[:8])).to_contain_text("Its input was refused")
    assert "secret column" not in page.content()
    check(page, "admin-jobs")
    first_failure = researcher.job(doomed)["finished_at"]
    with page.expect_navigation():
        press(page, "Retry")
    assert researcher.wait(doomed)["finished_at"] > first_failure

    page.goto("/admin")
    expect(page.get_by_role("group", name="Workers")).to_contain_text("Alive")
    expect(figure(page, "Failed")).to_have_text("1")
    check(page, "overview")


def test_a_user_sets_up_an_authenticator_app_and_is_then_asked_for_a_code(visit, check, new_site):
    with new_site.site.transaction() as db:
        add_user(db, None, name="Careful", role=Role.RESEARCHER, password=PASSWORD)

    def sign_in(page):
        page.goto("/sign-in?next=/account")
        page.get_by_label("Name").fill("Careful")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Sign in")

    sign_in(page := visit(site=new_site))
    page.get_by_label("Your password").fill(PASSWORD)
    press(page, "Set up an app")
    key = page.locator("#enrolment[open] pre").inner_text()
    check(page, "enrolment")
    page.get_by_role("textbox", name="Code").fill(pyotp.TOTP(key).now())
    press(page, "Confirm")
    recovery = page.locator("#recovery[open] pre").inner_text().split()

    page = visit(site=new_site)
    page.refusals.append(401)
    sign_in(page)
    page.get_by_role("textbox", name="Code").fill(recovery[0])
    check(page, "sign-in-code")
    press(page, "Sign in")
    expect(page.get_by_text("Recovery codes left: 9")).to_be_visible()
    check(page, "account-with-app")


@pytest.fixture
def idle_site(browser, tmp_path):
    with LiveServer(tmp_path, worker=False) as site:
        yield site


def test_a_click_survives_a_refresh_that_arrives_while_the_button_is_down(idle_site, visit):
    researcher = idle_site.client("Busy", "researcher")
    table = researcher.dataset(pd.DataFrame({"group": ["a"] * 9, "x": range(9)}))
    researcher.submit("two_sample", dataset_id=table, group="group")
    page = visit("Operator", "admin", site=idle_site)
    page.goto("/admin/jobs")
    page.locator("live-region").get_by_role("button", name="Cancel").hover()
    page.mouse.down()
    researcher.submit("two_sample", dataset_id=table, group="group")
    with page.expect_request_finished():
        page.locator("live-region").evaluate("region => void region.refresh()")
    page.wait_for_timeout(300)  # its chance to replace the button
    page.mouse.up()
    expect(page.get_by_role("dialog")).to_be_visible()
