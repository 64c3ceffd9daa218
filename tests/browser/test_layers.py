"""Layers and intervals in the viewer, and a tracing that 0.1.0 stored."""

import pytest

from tests.browser.steps import press
from tests.service.clinic.samples import get, measured_study
from tests.service.live import LiveServer
from tests.service.stored.sites import BUSY_RELEASE, unpack

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def written(value, half):
    return f"{value:.1f} ±{half:.1f}".replace("-", "−")


def test_one_switch_changes_the_layer_of_every_figure_and_table(visit, server):
    client = server.client("clinician")
    study = measured_study(client, patient_name="Phantom^Layers", patient_id="LAYERS-1", study_uid="3.1")
    measured = get(client, f"studies/{study}/report")["measurements"]
    page = visit("clinician")
    page.goto(f"/studies/{study}")
    page.get_by_text("All 17 segments").click()
    viewer = page.locator("#viewer")
    for button, strain in (("Epi", measured["outer_layers"]["epi"]), ("Endo", measured)):
        press(viewer, button)
        ninth = strain["segments"]["9"]
        segment = written(ninth["end_systolic"], ninth["uncertainty"])
        expect(viewer.locator("[data-measure=gls]")).to_contain_text(strain["layer"])
        expect(viewer.locator("[data-measure=gls]")).to_contain_text(
            written(strain["gls"], strain["gls_uncertainty"])
        )
        expect(viewer.locator("[data-segments]")).to_contain_text(segment)
        expect(page.locator("[data-of-layer]:visible")).to_contain_text(segment)
        expect(viewer.locator("[data-curves]")).to_contain_text(f"{strain['layer'].capitalize()} strain")
        expect(viewer.locator("[data-bullseye] [data-number='9']")).to_contain_text(
            f"{ninth['peak_systolic']:.0f}±{ninth['uncertainty']:.0f}".replace("-", "−")
        )


def test_an_old_tracing_opens_as_it_was_and_is_measured_again(visit, tmp_path):
    _, facts = unpack(BUSY_RELEASE, tmp_path)
    study = facts["ids"]["clinical"]["study"]
    with LiveServer(tmp_path) as site:
        page = visit("clinician", site=site)
        page.goto(f"/studies/{study}")
        viewer, old_gls = page.locator("#viewer"), f"{-facts['study_gls'][study]:.1f}"
        expect(viewer.locator("[data-measure=gls]")).to_contain_text(old_gls)
        expect(viewer.get_by_text("An earlier version of the method")).to_be_visible()
        expect(viewer.locator("layer-switch")).to_be_hidden()
        press(page, "Amend")
        page.get_by_label("Reason").fill("Today's method")
        press(page, "Start amendment")
        press(page, "Measure it again")
        expect(viewer.locator("layer-switch")).to_be_visible()
        expect(viewer.locator("[data-version]")).to_have_text("3")
        expect(page.get_by_label("Include segment 3")).not_to_be_checked()
        page.close()
