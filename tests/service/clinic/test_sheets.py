"""Outcomes and risk factors in bulk."""

import json
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from tests.service.clinic.samples import (
    API,
    empty_study,
    get,
    history,
    imported_study,
    ok,
    places_holding,
    sign,
)


def send(client, sheet, **options):
    return client.upload(f"{API}/cohorts/sheets", sheet.encode(), options=json.dumps(options))


def enter(client, sheet, **options):
    return ok(send(client, sheet, fingerprint=ok(send(client, sheet, **options))["fingerprint"], **options))


def states(preview):
    return [row["state"] for row in preview["rows"]]


def open_questions(preview):
    return [question["id"] for question in preview["questions"] if question["answer"] is None]


def outcome_of(client, study):
    return get(client, f"studies/{study}")["outcome"]


UNTIDY = """Catheter lab, spring

MRN;Name;Cath date;CAD;Smoker
0060;Müller, Anna;15/03/2026;Yes;no
61;;04/03/2026;n;
62;;20/03/2026;2VD;
63;Stranger Else;20/03/2026;yes;
64;;20/03/2026;yes;
65;Quillonzzzz;20/03/2026;yes;
66;;20/12/2026;no;
66;;awaited;no;
67;;20/03/2026;yes;
67;;21/03/2026;no;
"""


@pytest.mark.usefixtures("on_both_databases")
def test_an_untidy_sheet_is_previewed_entered_and_undone(clinician, colleague, site):
    studies = {
        n: empty_study(clinician, name="Anna Mueller", record_number=f"00{n}")
        for n in (60, 61, 62, 63, 64, 66, 67)
    }
    patient = get(clinician, f"studies/{studies[62]}")["patient_id"]
    second = ok(clinician.post(f"{API}/studies", json={"patient_id": patient, "study_date": "2026-03-10"}))[
        "id"
    ]
    ok(colleague.put(f"{API}/studies/{studies[64]}/outcome", json={"outcome": False}))

    assert open_questions(ok(send(clinician, UNTIDY))) == ["outcome:2vd"]
    answers = {"outcome:2vd": "disease"}
    assert open_questions(ok(send(clinician, UNTIDY, answers=answers))) == ["numbers"]
    answers["numbers"] = "yes"
    preview = ok(send(clinician, UNTIDY, answers=answers))
    assert (
        states(preview)
        == ["matched"] * 2 + ["ambiguous"] * 2 + ["conflict"] + ["unmatched"] * 3 + ["ambiguous"] * 2
    )
    assert preview["rows"][6]["reason"] == "The row is dated 293 days after the nearest study."
    assert outcome_of(clinician, studies[60]) is None

    sheet = enter(clinician, UNTIDY, answers=answers, chosen={3: second, 10: studies[67]}, replace=[5])[
        "sheet_id"
    ]
    everyone = [*studies.values(), second]
    assert [outcome_of(clinician, each) for each in everyone] == [
        True,
        False,
        None,
        None,
        True,
        None,
        False,
        True,
    ]
    assert history(clinician, studies[60])[0] == "Entered from a sheet: outcome, smoking"
    assert get(clinician, "cohorts/sheets")[0]["studies"] == 5
    assert places_holding(site, "Quillonzzzz") == []

    ok(clinician.put(f"{API}/studies/{studies[61]}/outcome", json={"outcome": True}))
    assert ok(colleague.post(f"{API}/cohorts/sheets/undo", json={"sheet_id": sheet})) == {
        "restored": 5,
        "kept": 1,
    }
    assert [outcome_of(clinician, each) for each in everyone] == [
        None,
        True,
        None,
        None,
        False,
        None,
        None,
        None,
    ]
    assert get(clinician, f"studies/{studies[60]}")["risk_factors"]["smoking"] is None


def test_only_what_was_previewed_is_entered(clinician, colleague):
    study, sheet = empty_study(clinician), "mrn,date,outcome\nMRN-1,2026-03-02,1\n"
    preview = ok(send(clinician, sheet, replace=[1]))
    ok(colleague.put(f"{API}/studies/{study}/outcome", json={"outcome": False}))
    assert send(clinician, sheet, replace=[1], fingerprint=preview["fingerprint"]).status_code == 409
    assert enter(clinician, sheet)["sheet_id"] is None
    assert outcome_of(clinician, study) is False


def test_a_signed_study_takes_the_outcome_and_keeps_its_risk_factors(clinician):
    signed = sign(clinician, study := imported_study(clinician))
    (row,) = enter(clinician, "mrn,date,chd,diabetes,age\nMRN-1,2026-03-02,yes,yes,60\n")["rows"]
    assert "signed" in row["reason"]
    assert outcome_of(clinician, study) is True
    assert get(clinician, f"studies/{study}")["risk_factors"] == signed["risk_factors"]


@pytest.mark.parametrize(
    ("sheet", "asked"),
    [
        ("mrn,date,chd\nMRN-1,04/03/2026,yes\n", ["date order"]),
        ("mrn,date,chd\nMRN-1,2026-03-04,1\nMRN-2,2026-03-04,2\n", ["outcome:1", "outcome:2"]),
        (
            "mrn,echo date,cath date,finding\nMRN-1,2026-03-02,2026-03-04,yes\n",
            ["column:date", "column:outcome"],
        ),
    ],
)
def test_what_could_be_read_two_ways_is_asked(clinician, sheet, asked):
    preview = ok(send(clinician, sheet))
    assert (open_questions(preview), preview["fingerprint"]) == (asked, None)


def test_the_order_of_a_date_decides_its_study(clinician):
    empty_study(clinician)
    sheet = "mrn,date,chd\nMRN-1,01/04/2026,yes\n"
    found = [
        states(ok(send(clinician, sheet, answers={"date order": each})))
        for each in ("day first", "month first")
    ]
    assert found == [["matched"], ["unmatched"]]


def test_a_table_too_big_for_the_web_server_is_refused_unread(clinician):
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", b"mrn,chd\n" + b"1,0\n" * 6_000_000)
    for path in ("cohorts/sheets", f"studies/{empty_study(clinician)}/strain"):
        refusal = clinician.upload(f"{API}/{path}", packed.getvalue())
        assert refusal.status_code == 413
        assert "20 MB" in refusal.json()["detail"]
