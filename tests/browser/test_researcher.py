"""A researcher's day."""

import json
import shlex

import httpx2
import numpy as np
import pandas as pd
import pytest

from echofuse.simulate.cohort import simulate_cohort
from tests.browser.steps import drop, finished, follow, go, press

expect = pytest.importorskip("playwright.sync_api", reason="needs the checks extra").expect

MARKUP = "<img src=x onerror=alert(1)></script> it's $HOME"


def two_groups():
    random = np.random.default_rng(0)
    shift = np.repeat([0, 1.5], 40)
    return pd.DataFrame(
        {
            "arm": np.repeat(["control", MARKUP], 40),
            MARKUP: random.normal(size=80) + shift,
            "weight": random.normal(size=80),
            "site": "one",
        }
    )


def test_two_groups_are_compared_by_form_and_by_its_curl_command(visit, check, server):
    page = visit("Comparer", "researcher")
    page.goto("/account")
    press(page, "New token")
    page.get_by_label("Label").fill("Notebook")
    press(page, "Create token")
    token = page.locator("#secret[open] pre").inner_text()
    with page.expect_navigation():
        press(page, "Done")
    expect(page.get_by_role("row", name="Notebook")).to_be_visible()
    check(page, "account")

    go(page, "Datasets")
    drop(page, "trial.csv", two_groups())
    page.wait_for_url("**/datasets/*")
    expect(page.get_by_role("columnheader", name=MARKUP)).to_be_visible()
    go(page, "Analyses")
    check(page, "analyses")
    follow(page, "Compare two groups")
    page.locator("[name='params.dataset_id']").select_option(label="trial.csv (80 rows)")
    page.locator("[name='params.group']").select_option("arm")
    press(page, "All shown")
    check(page, "two-sample-form")
    command = shlex.split(page.locator("#curl").inner_text().replace("\\\n", ""))
    press(page, "Run")
    assert finished(page) == "Succeeded"
    expect(page.locator("plotly-figure text", has_text=MARKUP[:12]).first).to_be_attached()
    check(page, "two-sample")
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    by_form = json.loads(download.value.path().read_text())
    assert by_form["params"]["columns"] == [MARKUP, "weight"]
    assert by_form["result"]["p_value"] < 0.01

    headers = dict(header.replace("$ECHOFUSE_TOKEN", token).split(": ") for header in command[3:6:2])
    submitted = httpx2.post(command[1], headers=headers, content=command[-1], trust_env=False)
    by_curl = server.client("Comparer", "researcher").wait(submitted.json()["id"])
    assert by_curl["result"] == by_form["result"]


def test_bad_input_is_explained_and_jobs_can_be_cancelled_and_rerun(visit, check, server):
    client = server.client("Unlucky", "researcher")
    page = visit("Unlucky", "researcher")
    page.goto("/datasets")
    page.refusals.append(422)
    drop(page, "nothing.csv", b"")
    expect(page.locator("drop-zone .form-error")).to_contain_text("empty")

    table = client.dataset(two_groups())
    page.goto(f"/jobs/{client.submit('train', dataset_id=table, outcome='site')}")
    assert finished(page) == "Failed"
    expect(page.locator(".notice.bad")).to_contain_text("one")
    check(page, "job-failed")

    cohort = client.dataset(simulate_cohort(300))
    slow = client.submit("train", dataset_id=cohort, outcome="chd", folds=20, repeats=20)
    page.goto(f"/jobs/{slow}")
    page.wait_for_function("() => window.Plotly")  # ready before the result is
    page.goto("/jobs")
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator("tbody tr").first).to_contain_text("Cancelled")
    check(page, "jobs")

    page.get_by_label("State").select_option("failed")
    page.wait_for_url("**/jobs?state=failed*")
    expect(page.locator("tbody tr")).to_have_count(1)
    press(page, "Run again")
    assert finished(page) == "Failed"
    assert client.get("/api/v1/jobs").json()["total"] == 3


@pytest.mark.parametrize(
    ("kind", "chosen", "ticked"),
    [
        ("cohort_analysis", {"outcome": "chd"}, ()),
        ("distribution_regression", {"time": "age"}, ("glps_mid",)),
        ("distribution_pca", {"group": "centre"}, ("glps_mid", "psd")),
        ("fusion", {"centre": "centre", "outcome": "chd"}, ("glps_mid", "psd", "age")),
    ],
)
def test_each_analysis_runs_from_its_form_with_its_defaults(visit, check, server, kind, chosen, ticked):
    table = server.client("Analyst", "researcher").dataset(simulate_cohort(180))
    page = visit("Analyst", "researcher")
    page.goto(f"/analyses/{kind}?dataset_id={table}")
    for name, column in chosen.items():
        page.locator(f"[name='params.{name}']").select_option(column)
    for column in ticked:
        page.locator(f"[name='params.columns'][value={column}]").check()
    press(page, "Run")
    assert finished(page) == "Succeeded"
    expect(page.locator("plotly-figure[drawn]").first).to_be_visible()
    check(page, kind)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV", exact=True).click()
    assert "Simulated data" in download.value.path().read_text()
    page.go_back()
    for name, column in chosen.items():
        expect(page.locator(f"[name='params.{name}']")).to_have_value(column)


def test_a_list_typed_into_a_form_is_sent_as_numbers(visit):
    page = visit("Analyst", "researcher")
    page.goto("/analyses/distribution_regression?predict_at=50&predict_at=62.5")
    expect(page.locator("[name='params.predict_at']")).to_have_value("50, 62.5")
    command = shlex.split(page.locator("#curl").inner_text().replace("\\\n", ""))
    assert json.loads(command[-1])["params"]["predict_at"] == [50, 62.5]


def test_a_mapping_is_corrected_and_the_table_shared_and_deleted(visit, server, check):
    client, colleague = server.client("Mapper", "researcher"), server.client("Coauthor", "researcher")
    table = client.dataset(pd.DataFrame({"a.b": [50, 61, 72], "HTN": ["Y", "N", "Y"], "ward": [1, 2, 7]}))
    page = visit("Mapper", "researcher")
    page.goto(f"/datasets/{table}")
    expect(page.get_by_label("Feature in HTN")).to_have_value("hypertension")
    for column, feature in (("a.b", "age"), ("HTN", "diabetes")):
        page.get_by_label(f"Feature in {column}").focus()
        page.get_by_label(f"Feature in {column}").select_option(feature)
        with page.expect_navigation():
            press(page, "Save mapping")
    mapping = client.get(f"/api/v1/datasets/{table}/mapping").json()
    assert [column["feature"] for column in mapping["columns"]] == ["age", "diabetes", None]
    page.get_by_label("Role of ward").select_option("centre")
    page.get_by_label("Missing codes of ward").fill("7")
    check(page, "roles")
    with page.expect_navigation():
        press(page, "Save mapping")
    ward = client.get(f"/api/v1/datasets/{table}/mapping").json()["columns"][2]
    assert (ward["role"], ward["missing_codes"]) == ("centre", ["7"])

    page.get_by_role("link", name="Share").click()
    expect(page.get_by_role("columnheader")).to_have_text(["a.b", "HTN"])
    page.get_by_label("ward").check()
    expect(page.get_by_role("columnheader")).to_have_text(["a.b", "HTN", "ward"])
    check(page, "sharing")
    page.get_by_label("Researchers").fill("Nobody")
    page.refusals.append(422)
    press(page, "Save sharing")
    expect(page.locator("#sharing").get_by_role("alert")).to_contain_text("not a researcher")
    page.get_by_label("Researchers").fill("Coauthor\n")
    with page.expect_navigation():
        press(page, "Save sharing")
    assert colleague.get(f"/api/v1/datasets/{table}").json()["columns"] == ["a.b", "HTN", "ward"]

    press(page, "Delete")
    press(page, "Go back")
    assert client.get(f"/api/v1/datasets/{table}").status_code == 200
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.wait_for_url("**/datasets")
    assert client.get(f"/api/v1/datasets/{table}").status_code == 404


def test_a_federation_is_set_up_and_its_tokens_shown_once(visit, check):
    page = visit("Organiser", "researcher")
    page.goto("/federations/new")
    page.get_by_label("Title").fill("Three towns")
    page.get_by_label("Outcome").fill("chd")
    page.get_by_role("textbox", name="Hospitals").fill("North\nSouth\nWest")
    for row, (name, spread) in enumerate({"age": "10", "psd": "15", "glps_mid": "3"}.items()):
        page.get_by_placeholder("Column").nth(row).fill(name)
        page.get_by_placeholder("Spread").nth(row).fill(spread)
    check(page, "federation-form")
    press(page, "Create and make tokens")
    tokens = dict(line.split(": ") for line in page.locator("#secret[open] pre").inner_text().splitlines())
    assert list(tokens) == ["North", "South", "West"]
    press(page, "Done")
    expect(page.locator(".page-header")).to_contain_text("chd from age, psd, glps_mid")
    assert tokens["North"] not in page.content()
    check(page, "federation")
    go(page, "Federations")
    check(page, "federations")


def test_the_api_documentation_works_offline(visit):
    page = visit("Reader", "researcher")
    page.goto("/account")
    page.get_by_role("navigation", name="Account").get_by_role("link", name="API").click()
    expect(page.locator("[data-path='/api/v1/jobs']").first).to_be_visible()
