"""What the pages' HTML holds. tests/browser has what they do."""

import html
import re

import pandas as pd
import pytest

from echofuse_backend.http.navigation import SECTIONS
from echofuse_backend.identity.models import Role
from echofuse_backend.jobs.registry import kinds
from tests.service.clinic.samples import drop, get, tiny

MARKUP = "</script><b onmouseover=\"x\" id='y'>"


@pytest.mark.parametrize("role", list(Role))
def test_every_section_opens_on_an_empty_site_and_is_marked_as_current(client_for, role):
    client = client_for("Newcomer", role)
    assert client.get("/").url.path == SECTIONS[role][0].path
    for path in ["/account", *(section.path for section in SECTIONS[role])]:
        page = client.get(path)
        assert page.status_code == 200, path
        assert f'href="{path}" aria-current="page"' in page.text


def test_every_kind_has_a_form_with_every_parameter(researcher, clinician):
    for kind in (kind for kind in kinds().values() if kind.form):
        client = researcher if Role.RESEARCHER in kind.roles else clinician
        assert f'href="/analyses/{kind.name}"' in client.get("/analyses").text
        offered = re.findall(r'name="params\.(\w+)"', client.get(f"/analyses/{kind.name}").text)
        assert set(offered) == set(kind.params.model_fields), kind.name


def test_a_refusal_keeps_the_navigation_and_names_its_cause(researcher):
    for path, status, cause in [
        ("/jobs/none", 404, "No such job"),
        ("/analyses/correct", 404, "no such analysis"),
        ("/admin", 403, "admins only"),
        ("/models/comparison", 422, "models to compare"),
    ]:
        page = researcher.get(path)
        assert (page.status_code, cause in page.text, "Sign out" in page.text) == (status, True, True), path


def test_a_stranger_is_sent_to_sign_in_and_then_back(anonymous):
    page = anonymous.get("/admin/users")
    assert page.url.path == "/sign-in"
    assert 'data-then="/admin/users"' in page.text


@pytest.mark.parametrize("target", ["//example.org", "/\\example.org", "https://example.org", "javascript:x"])
def test_signing_in_never_leads_to_another_site(anonymous, target):
    assert 'data-then="/"' in anonymous.get("/sign-in", params={"next": target}).text


def test_a_users_text_stays_text(client_for, admin):
    client = client_for(MARKUP, Role.RESEARCHER)
    table = client.dataset(
        pd.DataFrame({MARKUP: [MARKUP, "b"] * 20, f"x{MARKUP}": [n * n % 23 for n in range(40)]})
    )
    client.patch(f"/api/v1/datasets/{table}", json={"title": MARKUP}).raise_for_status()
    job = client.run("two_sample", dataset_id=table, group=MARKUP, method="energy", permutations=19)
    assert job["state"] == "succeeded", job["error"]

    paths = [
        "/datasets",
        f"/datasets/{table}",
        "/jobs",
        f"/jobs/{job['id']}",
        f"/analyses/two_sample?like={job['id']}",
    ]
    pages = [
        *map(client.get, paths),
        *map(admin.get, ["/admin/users", "/admin/tokens", "/admin/jobs", "/admin/audit"]),
    ]
    for page in pages:
        assert page.status_code == 200, page.url
        assert "<b " not in page.text, page.url
        assert MARKUP in html.unescape(page.text), page.url


def test_a_clinicians_jobs_name_their_study(clinician, admin, hold_jobs):
    intake = drop(clinician, tiny())
    link = f'#{intake["results"][0]["loop_id"]}">Alpha Ada, 2 Mar 2026 · Loop 1</a>'
    job = get(clinician, "jobs")["items"][0]["id"]
    for path in ("/jobs", f"/jobs/{job}"):
        assert f'href="/studies/{intake["study_id"]}{link}' in clinician.get(path).text
    assert "Alpha" not in admin.get("/admin/jobs").text


def test_a_list_keeps_its_filter_from_page_to_page(researcher, hold_jobs):
    table = researcher.dataset(pd.DataFrame({"arm": ["a", "b"], "x": [1, 2]}))
    jobs = [researcher.submit("two_sample", dataset_id=table, group="arm") for _ in range(3)]
    first = researcher.get("/jobs?state=queued&kind=&limit=2").text
    following = html.unescape(re.search(r'href="([^"]+)">Next', first)[1])
    assert "state=queued" in following
    assert re.findall(r'href="/jobs/(\w+)"', researcher.get(f"/jobs{following}").text) == jobs[:1]
