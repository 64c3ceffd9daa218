"""Nobody replaces what they have not seen."""

import pytest

from echofuse_backend.clinic.studies.models import Study
from tests.service.clinic.samples import (
    API,
    accept,
    add_view,
    beating,
    empty_study,
    get,
    history,
    ok,
)


def new_patient(client, name):
    return ok(client.post(f"{API}/patients", json={"name": name}))["id"]


@pytest.mark.parametrize(
    ("method", "path", "first", "second"),
    [
        ("PATCH", "", {"conclusion": "Normal."}, {"conclusion": "Reduced."}),
        ("PATCH", "", {"conclusion": "Normal."}, {"conclusion": None}),
        ("PATCH", "", {"risk_factors": {"smoking": False}}, {"risk_factors": {"smoking": True}}),
        ("PATCH", "", {"other_inputs": {"troponin": 0}}, {"other_inputs": {"troponin": 40}}),
        ("PATCH", "", {"exam_details": {"own_ef": 55}}, {"exam_details": {"own_ef": 35}}),
        ("PATCH", "", {"study_date": "2026-01-01"}, {"study_date": "2026-01-02"}),
        ("PUT", "/outcome", {"outcome": False}, {"outcome": True}),
        ("POST", "/move", {"patient_id": "Beta"}, {"patient_id": "Gamma"}),
    ],
)
def test_the_second_writer_must_have_read_the_first(clinician, colleague, method, path, first, second):
    study = empty_study(clinician)
    url = f"{API}/studies/{study}{path}"
    if path == "/move":
        first, second = (
            {"patient_id": new_patient(clinician, body["patient_id"])} for body in (first, second)
        )
    written = ok(clinician.request(method, url, json=first))
    for unseen in ({}, {"based_on": 0}):
        refusal = colleague.request(method, url, json=second | unseen)
        assert (refusal.status_code, "clinician entered" in refusal.text) == (409, True)
    assert get(colleague, f"studies/{study}") == written
    ok(colleague.request(method, url, json=second | {"based_on": written["details_revision"]}))
    assert any(line.endswith("that clinician entered") for line in history(clinician, study))


def test_without_a_revision_one_fills_blanks_and_corrects_oneself(clinician, colleague):
    url = f"{API}/studies/{empty_study(clinician)}"
    ok(clinician.patch(url, json={"conclusion": "Nromal."}))
    ok(colleague.patch(url, json={"risk_factors": {"smoking": True}, "conclusion": "Nromal."}))
    study = ok(clinician.patch(url, json={"conclusion": "Normal."}))
    assert (study["conclusion"], study["risk_factors"]["smoking"]) == ("Normal.", True)


def test_the_history_names_both_sides_of_a_move(clinician):
    study = empty_study(clinician)
    ok(clinician.post(f"{API}/studies/{study}/move", json={"patient_id": new_patient(clinician, "Beta")}))
    assert history(clinician, study)[0] == "Moved the study from Alpha Ada (MRN-1) to Beta"


def test_editing_either_loop_of_a_view_never_swaps_the_report_to_the_other(clinician):
    loops = [
        accept(clinician, add_view(clinician, "a4c", beating("a4c", each))["id"]) for each in (-15.0, -20.0)
    ]
    study = loops[0]["study_id"]
    ok(clinician.patch(f"{API}/loops/{loops[1]['id']}", json={"use": "automatic"}))
    standing = get(clinician, f"studies/{study}")["proposed"]
    for loop in sorted(loops, key=lambda loop: loop["id"] != standing["a4c"]):
        excluded = [3, 9] if loop["id"] == standing["a4c"] else []
        clinician.run("correct", loop_id=loop["id"], based_on=1, excluded_segments=excluded)
        assert get(clinician, f"studies/{study}")["proposed"] == standing
    assert any(
        line.endswith("version 2: Changed the excluded segments") for line in history(clinician, study)
    )


def test_a_colleagues_tracing_is_not_deleted_traced_over_or_set_aside_unseen(clinician, colleague):
    loop = add_view(clinician, "a4c", beating())
    url = f"{API}/loops/{loop['id']}"
    colleague.run("correct", loop_id=loop["id"], based_on=1, excluded_segments=[3])
    refused = [
        clinician.delete(url),
        clinician.delete(f"{url}?based_on=1"),
        clinician.patch(url, json={"use": "set_aside", "based_on": 1}),
        clinician.delete(f"{API}/studies/{loop['study_id']}"),
    ]
    assert [each.status_code for each in refused] == [409] * 4
    assert "colleague has worked" in clinician.run("trace", loop_id=loop["id"])["error"]
    assert get(clinician, f"loops/{loop['id']}")["version"] == 2
    ok(clinician.delete(f"{url}?based_on=2"))


def test_what_the_first_release_stored_is_guarded_too(released, colleague):
    url = f"{API}/studies/{released['ids']['cases']['amended_study']}"
    before = ok(colleague.post(f"{url}/amend", json={"reason": "Again"}))
    assert before["conclusion"]
    assert colleague.patch(url, json={"conclusion": "Mine."}).status_code == 409


def test_other_inputs_are_bounded_over_all_requests(clinician):
    def enter(inputs):
        return clinician.patch(f"{API}/studies/{study}", json={"other_inputs": inputs})

    study = empty_study(clinician)
    assert enter({"note": "x" * 201}).status_code == 422
    ok(enter({f"input {number}": 1 for number in range(1000)}))
    ok(enter({"input 7": 2}))
    assert "at most 1,000" in enter({"one more": 1}).json()["detail"]
    assert len(get(clinician, f"studies/{study}")["other_inputs"]) == 1000


def test_a_study_whose_models_took_it_past_the_bound_can_still_be_edited(clinician, site):
    study = empty_study(clinician)
    with site.transaction() as db:
        db.get(Study, study).other_inputs = {f"input {number}": 1.0 for number in range(1001)}
    change = {"conclusion": "Normal.", "other_inputs": {"input 7": 2}}
    assert ok(clinician.patch(f"{API}/studies/{study}", json=change))["conclusion"] == "Normal."
