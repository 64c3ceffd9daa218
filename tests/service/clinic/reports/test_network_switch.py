"""Follow-up and cohorts when the site changes its outline network."""

from datetime import date

import pytest

from echofuse_worker.kinds.clinic import measure_earlier
from tests.service.clinic.reports.steps import pdf_text
from tests.service.clinic.samples import API, get, measured_study, ok, sign
from tests.service.data.test_networks import model_files, offer

ACROSS = "across a switch of outline network"


def visit(clinician, year, strain=-20.0):
    return measured_study(clinician, strain=strain, study_date=date(year, 1, 1), study_uid=f"1.{year}")


def test_follow_up_says_so_until_the_earlier_loops_are_measured_again(admin, clinician):
    earlier = visit(clinician, 2025)
    signed = sign(clinician, earlier)
    ok(offer(admin, model_files()))
    later = visit(clinician, 2026, strain=-15.0)
    page = clinician.get(f"/studies/{later}").text
    assert "Measure them again" in page
    assert all(f"since 1 Jan 2025, {ACROSS}." in text for text in (page, pdf_text(clinician, later)))
    assert ACROSS in get(clinician, f"studies/{later}/report")["conclusion"]
    assert "no longer in use" in clinician.run("measure_earlier", study_id=earlier)["error"]

    clinician.run("measure_earlier", study_id=later)
    assert ACROSS not in clinician.get(f"/studies/{later}").text
    assert [flag["criterion"] for flag in get(clinician, f"studies/{later}/report")["flags"]] == ["gls_fall"]
    assert get(clinician, f"studies/{earlier}/report") == signed


@pytest.mark.usefixtures("on_both_databases")
def test_a_cohort_says_so_and_measuring_it_goes_on_where_it_stopped(admin, clinician, monkeypatch):
    def cohorts():
        return {(each["mixes_networks"], each["awaiting_outcome"]) for each in get(clinician, "cohorts")}

    def die_at_the_second(*arguments, **options):
        if measured:
            raise MemoryError
        measured.append(measured_again(*arguments, **options))
        return measured[0]

    visit(clinician, 2024), visit(clinician, 2025)
    assert cohorts() == {(False, 2)}
    ok(offer(admin, model_files()))
    visit(clinician, 2026)
    measured, measured_again = [], measure_earlier.measured_again
    with monkeypatch.context() as patch:
        patch.setattr(measure_earlier, "measured_again", die_at_the_second)
        stopped = clinician.run("measure_cohort", simulated=True)
    assert (stopped["state"], cohorts()) == ("failed", {(True, 3)})

    again = ok(clinician.post(f"{API}/jobs/{stopped['id']}/rerun"))
    assert len(clinician.job(again["id"])["result"]["visits"]) == 1
    assert cohorts() == {(False, 3)}
