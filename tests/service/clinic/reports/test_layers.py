"""Three layers and their intervals on every surface, and strain of an earlier method kept apart."""

import io
from copy import deepcopy
from datetime import date

import pandas as pd
import pytest

from echofuse.domain.layers import LAYERS
from echofuse.domain.sources import TRACED_SOURCE, traced_source
from echofuse.domain.tracing import METHOD
from echofuse_backend.clinic.studies.models import Study
from tests.service.clinic.reports.steps import pdf_text
from tests.service.clinic.samples import API, accept, get, measured_study, ok, published_model, sign

FIRST_SOURCE = traced_source("endo", 1)


def layers_of(measured):
    return {"endo": measured, **measured["outer_layers"]}


def screen(client, study, model):
    return ok(client.post(f"{API}/studies/{study}/screening", json={"model_id": model}))["patients"][0]


def exported(clinician, researcher, source):
    export = clinician.run("deidentify", source=source, simulated=True)["result"]
    table = researcher.get(f"{API}/datasets/{export['dataset_id']}/download?format=csv")
    return pd.read_csv(io.BytesIO(table.content))


def test_every_form_of_a_report_gives_each_layer_with_its_interval_and_limit(clinician):
    study = measured_study(clinician, ("a4c", "a2c"), sex="male")
    report = sign(clinician, study)
    layers = layers_of(report["measurements"])
    assert layers["endo"]["gls"] < layers["mid"]["gls"] < layers["epi"]["gls"] < 0
    printed, page = pdf_text(clinician, study), clinician.get(f"/studies/{study}").text
    csv = clinician.get(f"{API}/studies/{study}/report/download?format=csv").text
    for layer, strain in layers.items():
        written = f"{strain['gls']:.1f} ± {strain['gls_uncertainty']:.1f}".replace("-", "−")
        limit = f"≤ {LAYERS[layer].normal.men[1]:.1f}".replace("-", "−")
        assert f"{written} % {limit}" in printed
        assert written in page
        assert f"{strain['gls']:.1f},%," in csv
        assert report["measurements"]["features"][LAYERS[layer].feature] == strain["gls"]
        assert repr(strain["segments"]["9"]["uncertainty"])[:4] in csv
    ninth = layers["endo"]["segments"]["9"]
    assert f"{ninth['end_systolic']:.1f} ± {ninth['uncertainty']:.1f}".replace("-", "−") in printed
    assert f"{layers['endo']['ef']:.0f} ± {layers['endo']['ef_uncertainty']:.0f}" in printed


def test_a_cohort_holds_one_layers_segments_and_every_layers_gls(clinician, researcher):
    study = measured_study(clinician)
    ok(clinician.put(f"{API}/studies/{study}/outcome", json={"outcome": True}))
    layers = layers_of(get(clinician, f"studies/{study}/report")["measurements"])
    assert {each["source"] for each in get(clinician, "cohorts")} == set(map(traced_source, LAYERS))
    for layer in ("endo", "mid"):
        (row,) = exported(clinician, researcher, traced_source(layer)).itertuples()
        ninth = layers[layer]["segments"]["9"]
        assert row.strain_source == traced_source(layer)
        expected = ninth["peak_systolic"], ninth["uncertainty"], layers["mid"]["gls"], layers["epi"]["gls"]
        found = row.pss_9, row.pss_9_uncertainty, row.glps_mid, row.glps_epi
        assert found == pytest.approx(expected, abs=1e-3)


def test_a_model_gets_its_own_layer_and_declines_strain_that_is_too_unsure(site, clinician, researcher):
    study = measured_study(clinician)
    layers = layers_of(get(clinician, f"studies/{study}/report")["measurements"])
    own = layers["mid"]["segments"]["9"]["peak_systolic"]
    model = published_model(researcher, traced_source("mid"), "pss_9", healthy=own - 1)
    ok(clinician.patch(f"{API}/studies/{study}", json={"risk_factors": {"age": 60}}))

    def with_uncertainty(half):
        with site.transaction() as db:
            row = db.get(Study, study)
            changed = deepcopy(row.measurements)
            changed.outer_layers["mid"].uncertainties["pss_9"] = half
            row.measurements = changed
        return screen(clinician, study, model)

    sure = with_uncertainty(0.5)
    assert sure["interval"][0] < sure["probability"] < sure["interval"][1]
    assert "within the strain's uncertainty" in pdf_text(clinician, study).replace("’", "'")
    with site.transaction() as db:
        assert db.get(Study, study).screening.inputs.features["pss_9"] == own
    unsure = with_uncertainty(12)
    assert unsure["probability"] is None
    assert "too unsure" in " ".join(unsure["reasons"])


def test_a_model_of_the_first_method_declines_todays_strain(clinician, researcher):
    model, study = published_model(researcher, FIRST_SOURCE), measured_study(clinician)
    ok(clinician.patch(f"{API}/studies/{study}", json={"risk_factors": {"age": 60}}))
    declined = screen(clinician, study, model)
    assert declined["probability"] is None
    assert "method" in " ".join(declined["reasons"])


class TestAStudyOfTheFirstRelease:
    @pytest.fixture
    def old(self, released):
        return released["ids"]["clinical"]

    def test_it_opens_as_it_was_and_is_measured_again_as_a_new_version(self, released, old, clinician):
        loop_url, study_url = f"loops/{old['loop']}", f"studies/{old['study']}"
        before = get(clinician, loop_url)
        assert (before["outdated"], before["gls"]) == (True, released["study_gls"][old["study"]])
        assert list(get(clinician, f"{loop_url}/viewer")["bullseyes"]) == ["endo"]
        signed = get(clinician, f"{study_url}/report")
        ok(clinician.post(f"{API}/{study_url}/amend", json={"reason": "Today's method"}))
        assert "Measure it again" in clinician.get(f"/{study_url}").text

        clinician.run("measure_again", loop_id=old["loop"])
        after = accept(clinician, old["loop"])
        assert (after["outdated"], after["version"]) == (False, before["version"] + 1)
        saved = get(clinician, f"{loop_url}/tracing")["saved"]
        assert (saved["tracing"]["method"], saved["corrections"]["excluded_segments"]) == (METHOD, [3])
        assert get(clinician, f"{study_url}/report")["source"] == TRACED_SOURCE
        assert get(clinician, f"{study_url}/report?number=1")["measurements"] == signed["measurements"]

    def test_it_joins_a_follow_up_or_a_cohort_only_once_measured_again(self, old, clinician, researcher):
        def earlier():
            visits = get(clinician, f"studies/{new}/report")["earlier"]
            return next(each for each in visits if each["study_id"] == old["study"])

        signed = get(clinician, f"studies/{old['study']}/report")
        new = measured_study(
            clinician, patient_name="Phantom", patient_id="PHANTOM-1", study_date=date(2026, 9, 1)
        )
        ok(clinician.put(f"{API}/studies/{new}/outcome", json={"outcome": False}))
        assert (earlier()["gls"], earlier()["obstacles"]) == (None, ["method"])
        assert exported(clinician, researcher, TRACED_SOURCE).chd.tolist() == ["no"]

        job = clinician.run("measure_cohort", simulated=True)
        assert earlier()["remeasured"], job
        assert earlier()["gls"]["earlier"] == round(earlier()["own_gls"], 1)
        assert sorted(exported(clinician, researcher, TRACED_SOURCE).chd) == ["no", "yes"]
        assert exported(clinician, researcher, FIRST_SOURCE).chd.tolist() == ["yes"]
        assert get(clinician, f"studies/{old['study']}/report") == signed


def test_the_viewers_bullseye_is_the_reports_whichever_view_is_open(clinician):
    study = measured_study(clinician)
    measured_study(clinician, ("a2c",), strain=-14.0)
    loops = get(clinician, f"studies/{study}")["proposed"].values()
    for loop in loops:
        accept(clinician, loop)
    for layer, strain in layers_of(get(clinician, f"studies/{study}/report")["measurements"]).items():
        cap = f"{strain['segments']['17']['peak_systolic']:.0f}".replace("-", "−")
        for loop in loops:
            assert get(clinician, f"loops/{loop}/viewer")["bullseyes"][layer]["17"]["text"] == cap
