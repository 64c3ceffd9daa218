"""What is signed is what was read, and a signed report says what has happened since."""

import pytest

from tests.service.clinic.samples import (
    API,
    add_view,
    beating,
    get,
    imported_study,
    measured_study,
    ok,
    published_model,
    sign,
    try_to_sign,
)


def test_signing_needs_the_fingerprint(clinician):
    url = f"{API}/studies/{imported_study(clinician)}/sign"
    assert [clinician.post(url, json=body).status_code for body in (None, {}, {"fingerprint": "0"})] == [
        422,
        422,
        409,
    ]


@pytest.mark.parametrize(
    ("patient", "day", "cause"),
    [
        ({"name": None, "record_number": None}, "2026-03-02", "no name or record number"),
        ({}, "2199-01-01", "in the future"),
        ({"birth_date": "1980-05-01"}, "1980-04-30", "before the patient's birth"),
        ({"birth_date": "1901-01-01"}, "2026-03-02", "older than 120"),
    ],
)
def test_a_study_of_nobody_or_of_an_impossible_day_is_not_signed(clinician, patient, day, cause):
    study = imported_study(clinician)
    detail = ok(clinician.patch(f"{API}/studies/{study}", json={"study_date": day}))
    ok(clinician.patch(f"{API}/patients/{detail['patient_id']}", json=patient))
    assert cause in try_to_sign(clinician, study).json()["detail"]
    assert cause in get(clinician, f"studies/{study}")["obstacles"][0]


def test_a_screening_leaves_the_draft_with_its_inputs_and_is_marked_with_its_model(clinician, researcher):
    model, study = published_model(researcher), measured_study(clinician)
    url = f"{API}/studies/{study}"

    def screen(**body):
        return ok(clinician.post(f"{url}/screening", json={"model_id": model, **body}))["patients"][0]

    low = screen(other_inputs={"troponin": 10})
    ok(clinician.patch(url, json={"other_inputs": {"troponin": 16}}))
    assert get(clinician, f"studies/{study}/report")["screening"] is None
    assert screen()["probability"] > low["probability"]
    signed = sign(clinician, study)
    assert (signed["cautions"], bool(signed["screening"])) == ([], True)

    ok(researcher.post(f"{API}/models/{model}/withdraw"))
    report = get(clinician, f"studies/{study}/report")
    assert report | {"cautions": []} == signed
    assert "withdrawn" in report["cautions"][0]
    assert "has since been withdrawn" in clinician.get(f"/studies/{study}").text


def test_the_loops_of_a_signed_report_stay_through_an_amendment(clinician):
    study = measured_study(clinician)
    (signed,) = get(clinician, f"studies/{study}")["loops"]
    sign(clinician, study)
    ok(clinician.post(f"{API}/studies/{study}/amend", json={"reason": "A better loop"}))
    assert get(clinician, f"studies/{study}/report?number=1")["cautions"] == ["This report is being amended."]
    later = add_view(clinician, "a4c", beating("a4c", -15.0))
    assert "Set it aside" in clinician.delete(f"{API}/loops/{signed['id']}").json()["detail"]
    ok(clinician.delete(f"{API}/loops/{later['id']}"))
