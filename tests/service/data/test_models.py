"""Training, publishing and screening through REST."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from echofuse.domain.estimate import Estimate
from echofuse.domain.features import FEATURES
from echofuse.screening.model.storage import from_bytes, to_bytes
from echofuse.screening.plan import TrainingPlan
from echofuse.screening.training import train
from echofuse.simulate.cohort import simulate_cohort
from echofuse_backend.data.screeners.service import store_model

SOURCE = "simulated mid-layer"
STATEMENT = {"population": "Adults with chest pain", "outcome_definition": "Stenosis of 50% or more"}
PATIENTS = simulate_cohort(12, random_state=7)
VALUES = PATIENTS[list(FEATURES)].iloc[0].to_dict()


@pytest.fixture(scope="module")
def trained():
    return train(
        simulate_cohort(330, random_state=3), TrainingPlan("chd", validation="sealed", sealed_share=0.45)
    )


@pytest.fixture
def store(site, researcher, trained):
    def stored(model=trained, name="Coronary"):
        with site.transaction() as db:
            return f"/api/v1/models/{store_model(db, researcher.user, model, name=name, job_id='job').id}"

    return stored


@pytest.fixture
def published(store, researcher):
    url = store()
    assert researcher.post(f"{url}/publish", json=STATEMENT).json()["state"] == "published"
    return url


def screen(client, url, **changes):
    return client.post(
        f"{url}/screen", json={"values": VALUES, "source": SOURCE, "simulated": True} | changes
    )


def test_a_real_cohort_is_trained_published_and_screened_from_a_form_and_a_table(
    researcher, clinician, real_data
):
    lines = (real_data / "cohorts/z-alizadeh-sani.csv").read_bytes().splitlines(keepends=True)
    job = researcher.run(
        "train", dataset_id=researcher.dataset(b"".join(lines)), outcome="Cath", validation="sealed"
    )
    result = job["result"]
    assert 0.85 < result["auc"] < 0.995
    assert result["card"]["positive"] == "Cad"
    roc = researcher.get(f"/api/v1/jobs/{job['id']}/presentation").json()["charts"][0]["figure"]["data"]
    assert sum("AUC" in trace.get("hovertext", "") for trace in roc) == 19

    url = f"/api/v1/models/{result['model_id']}"
    researcher.post(f"{url}/publish", json=STATEMENT).raise_for_status()
    one_row = clinician.dataset(lines[0] + lines[1])
    from_table = clinician.run("screen", model_id=result["model_id"], dataset_id=one_row)["result"][
        "patients"
    ][0]
    form = {driver["name"]: driver["value"].removesuffix(" years") for driver in from_table["drivers"]}
    from_form = clinician.post(f"{url}/screen", json={"values": form}).json()["patients"][0]
    assert from_table["imputed"] == from_form["imputed"] == []
    assert from_form["probability"] == pytest.approx(from_table["probability"], abs=0.005)


def test_training_uses_the_tables_mapping_and_numbers_the_versions(researcher, store):
    store(name="Small")
    table = simulate_cohort(60)[["age", "glps_mid", "smoking", "chd"]].rename(columns={"glps_mid": "reading"})
    dataset_id = researcher.dataset(table)
    researcher.put(
        f"/api/v1/datasets/{dataset_id}/mapping", json={"columns": {"reading": "glps_mid"}}
    ).raise_for_status()
    result = researcher.run("train", dataset_id=dataset_id, outcome="chd", name="Small", validation="sealed")[
        "result"
    ]
    assert [item["name"] for item in result["card"]["inputs"]] == ["age", "glps_mid", "smoking"]
    detail = researcher.get(f"/api/v1/models/{result['model_id']}").json()
    assert [version["version"] for version in detail["versions"]] == [2, 1]


def test_an_outcome_with_one_class_fails_the_job_and_stores_no_model(researcher):
    job = researcher.run("train", dataset_id=researcher.dataset(PATIENTS.assign(chd="yes")), outcome="chd")
    assert job["state"] == "failed"
    assert "only one class" in job["error"]
    assert researcher.get("/api/v1/models").json()["total"] == 0


def test_a_draft_is_its_owners_alone(store, researcher, clinician, admin, client_for):
    url = store()
    assert screen(researcher, url).json()["model"]["published"] is False
    for stranger in (clinician, client_for("colleague", "researcher")):
        assert stranger.get("/api/v1/models").json()["items"] == []
        assert stranger.get(url).status_code == screen(stranger, url).status_code == 404
        params = {"model_id": url.split("/")[-1], "dataset_id": stranger.dataset(PATIENTS)}
        assert stranger.post("/api/v1/jobs", json={"kind": "screen", "params": params}).status_code == 404
    assert admin.get(url).status_code == 403


def test_only_the_owner_changes_a_published_model_or_takes_its_file(
    published, researcher, clinician, client_for, trained
):
    for stranger in (clinician, client_for("colleague", "researcher")):
        assert stranger.get(published).json()["job_id"] is None
        assert stranger.get(f"{published}/file").status_code == 403
        assert stranger.post(f"{published}/withdraw").status_code == 403
        assert stranger.delete(published).status_code == 403
    assert from_bytes(researcher.get(f"{published}/file").content).card == trained.card


@pytest.mark.parametrize(
    ("card", "report", "statement", "gate"),
    [
        ({"events": 49}, {}, {}, "Enough patients to train on"),
        ({}, {"non_events": 9}, {}, "Enough patients validated"),
        ({}, {"auc": Estimate(0.7, 0.5, 0.9)}, {}, "Better than chance"),
        ({}, {}, {"population": "  "}, "Population and outcome stated"),
    ],
)
def test_each_gate_bars_publishing(store, trained, researcher, card, report, statement, gate):
    url = store(
        replace(trained, card=replace(trained.card, **card), report=replace(trained.report, **report))
    )
    refusal = researcher.post(f"{url}/publish", json=STATEMENT | statement)
    assert refusal.status_code == 409
    assert gate in refusal.json()["detail"]
    assert researcher.get(url).json()["state"] == "draft"


def test_withdrawing_and_deleting(published, researcher, clinician, store, site):
    assert researcher.post(f"{published}/publish", json=STATEMENT).status_code == 409
    assert researcher.delete(published).status_code == 409
    assert researcher.post(f"{published}/withdraw").json()["state"] == "withdrawn"
    assert screen(clinician, published).status_code == 404
    assert researcher.delete(published).status_code == 204
    assert researcher.get(published).status_code == 404
    assert not [path for path in site.store.root.rglob("*") if path.is_file()]
    assert researcher.get(store()).json()["version"] == 2


def test_a_probability_comes_with_its_population_and_explanation(published, clinician):
    result = screen(
        clinician, published, values=VALUES | {"pss_3": None, "smoking": "Yes", "age": "61,0"}
    ).json()
    patient = result["patients"][0]
    assert result["simulated"]
    assert STATEMENT.items() <= result["model"].items()
    assert 0 < patient["spread"][0] < patient["spread"][1] < 1
    assert [item["name"] for item in patient["imputed"]] == ["pss_3"]
    assert (len(patient["drivers"]), len(patient["members"]), len(patient["segments"])) == (71, 19, 17)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"simulated": False}, "cannot screen a real patient"),
        ({"source": "echofuse endocardial"}, "cannot stand in"),
        ({"values": {}}, "Too much is missing"),
    ],
)
def test_a_refusal_is_a_result_without_a_probability(published, clinician, changes, reason):
    result = screen(clinician, published, **changes).json()
    assert (result["declined"], result["patients"][0]["probability"]) == (1, None)
    assert reason in result["patients"][0]["reasons"][0]


def test_a_misspelt_input_is_refused_rather_than_imputed(published, clinician):
    response = screen(clinician, published, values=VALUES | {"smokng": 1})
    assert response.status_code == 422
    assert "smokng" in response.json()["detail"]


def test_the_filled_template_is_screened_and_downloads_as_text(published, clinician):
    columns = pd.read_csv(io.BytesIO(clinician.get(f"{published}/template").content)).columns
    table = PATIENTS.assign(patient_id=["=1+1", *PATIENTS["patient_id"][1:]])[[*columns, "data_origin"]]
    job = clinician.run("screen", model_id=published.split("/")[-1], dataset_id=clinician.dataset(table))
    patients = job["result"]["patients"]
    assert [patient["patient"] for patient in patients] == list(table["patient_id"])
    assert patients[0]["probability"] == pytest.approx(
        screen(clinician, published).json()["patients"][0]["probability"]
    )
    download = pd.read_csv(io.BytesIO(clinician.get(f"/api/v1/jobs/{job['id']}/download?table=0").content))
    assert download["Patient"][0] == "'=1+1"
    np.testing.assert_allclose(download["Probability"], [patient["probability"] for patient in patients])


def test_one_screened_row_is_shown_with_its_drivers_and_bullseye(published, clinician):
    job = clinician.run(
        "screen", model_id=published.split("/")[-1], dataset_id=clinician.dataset(PATIENTS[:1])
    )
    shown = clinician.get(f"/api/v1/jobs/{job['id']}/presentation").json()
    assert [chart["title"] for chart in shown["charts"]][:2] == ["What drove the result", "By segment"]
    assert "Population: Adults with chest pain" in shown["notes"]


def test_the_report_is_presented_and_downloaded(published, clinician, trained):
    shown = clinician.get(f"{published}/presentation").json()
    assert "simulated" in shown["warnings"][0]
    assert len(shown["charts"]) == 4
    download = clinician.get(f"{published}/download")
    assert "simulated-model" in download.headers["content-disposition"]
    assert trained.card.data_sha256 in download.text


def test_comparison_says_whether_the_table_was_the_same(store, researcher, trained):
    other = replace(trained, card=replace(trained.card, data_sha256="another"))
    first, second, third = (url.split("/")[-1] for url in (store(), store(), store(other)))

    def compare(*ids):
        return researcher.get("/api/v1/models/comparison", params={"ids": ids})

    assert compare(first, second).json()["same_table"]
    assert not compare(first, third).json()["same_table"]
    assert compare(first, first).status_code == 422


def test_the_api_process_screens_without_loading_a_solver(trained, tmp_path):
    (tmp_path / "model").write_bytes(to_bytes(trained))
    script = f"""
import pathlib, sys
import echofuse_backend.data.screeners.routes
from echofuse.screening import screen
from echofuse.screening.model import storage
model = storage.from_bytes(pathlib.Path(sys.argv[1]).read_bytes())
assert screen.screen_patient(model, {VALUES!r}, source={SOURCE!r}, simulated=True).probability
assert not {{"sklearn", "numba", "scipy"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)


def test_a_model_is_validated_and_only_its_owner_recalibrates_it(researcher, client_for, published):
    others = simulate_cohort(160, random_state=5)
    params = {"model_id": published.split("/")[-1], "outcome": "chd", "recalibrate": True}
    job = researcher.run("validate", dataset_id=researcher.dataset(others), **params)
    suited = researcher.get(f"/api/v1/models/{job['result']['recalibrated_model_id']}").json()
    assert (suited["version"], suited["state"]) == (2, "draft")
    assert job["result"]["auc"] == job["result"]["report"]["auc"]["value"]
    assert "against those of training" in researcher.get(f"/jobs/{job['id']}").text

    rival = client_for("rival", "researcher")
    body = {"kind": "validate", "params": params | {"dataset_id": rival.dataset(others)}}
    assert rival.post("/api/v1/jobs", json=body).status_code == 403
