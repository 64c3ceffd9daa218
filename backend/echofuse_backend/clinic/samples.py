"""The demo's studies: the real loop that pydicom ships, and phantoms whose strain is known."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from pydicom.data import get_testdata_file
from pydicom.uid import generate_uid

from echofuse.base.threads import thread_map
from echofuse.domain.features import BLOCKS, SOURCE_COLUMN
from echofuse.domain.loop import Loop
from echofuse.domain.sources import TRACED_SOURCE
from echofuse.domain.views import VIEW_NAMES, View
from echofuse.readers.loops.dicom.writer import write_dicom
from echofuse.simulate.cohort import simulate_cohort
from echofuse.simulate.phantom import simulate_phantom
from echofuse.tables.summary import ORIGIN_COLUMN
from echofuse_backend.clinic.filing.intake import take_in
from echofuse_backend.clinic.studies.exam_details import ExamDetails
from echofuse_backend.clinic.studies.records import RiskFactors
from echofuse_backend.clinic.studies.schemas import StudyChange
from echofuse_backend.clinic.studies.service import change_study
from echofuse_backend.data.loops.drops import take_in_own
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db

WEAK_SEGMENTS = {7: -11.0, 8: -10.0, 13: -8.0, 14: -9.0}
"""In the territory of the left anterior descending artery."""
COURSE = {270: -24.0, 180: -23.0, 90: -21.0, 0: -18.5}
"""A heart that weakens under chemotherapy: its strain, by days before today."""

_phantom = partial(simulate_phantom, beats=1.2, fps=40)


def file_first_samples(db: Db, clinician: User, researcher: User) -> None:
    """The real loop, and a whole exam: three views of a heart with a weak wall, and a poorer take of one."""
    heart = partial(_phantom, strain=-23, weak=WEAK_SEGMENTS)
    takes = [*(partial(heart, view) for view in VIEW_NAMES), partial(heart, "a4c", speckle_life_ms=40)]
    exam = _exam(thread_map(lambda take: take().loop, takes), 1, "Whole exam", "male")
    file_exam(db, clinician, [_real_loop()])
    risks = RiskFactors(
        hypertension=True, diabetes=False, hyperlipidemia=True, smoking=True, family_history=False
    )
    details = ExamDetails(indication="Chest pain on exertion (simulated)")
    change = StudyChange(risk_factors=risks, exam_details=details)
    change_study(db, clinician, file_exam(db, clinician, exam), change)
    take_in_own(db, researcher, [("pydicom's apical loop", _real_loop()), ("Phantom, A4C", exam[0])])


def course() -> list[list[bytes]]:
    """One patient's visits, the earliest first."""

    def visit(days_ago: int) -> list[bytes]:
        views: tuple[View, ...] = ("a4c", "a2c")
        loops = [_phantom(view, strain=COURSE[days_ago]).loop for view in views]
        return _exam(loops, 2, "Chemotherapy", "female", days_ago)

    return thread_map(visit, list(COURSE))


def doubtful_exam() -> list[bytes]:
    """An irregular rhythm sends both of its tracings to the review queue."""
    irregular = partial(_phantom, beats=3, fps=30, heart_rate_bpm=(110, 70, 95))
    views: tuple[View, ...] = ("a4c", "a2c")
    return _exam(thread_map(lambda view: irregular(view).loop, views), 3, "Irregular rhythm", "male")


def file_exam(db: Db, clinician: User, files: Sequence[bytes]) -> str:
    """Return the study's id."""
    return str(take_in(db, clinician, [("", file) for file in files]).study_id)


def traced_cohort() -> bytes:
    """The simulated cohort as if it had been traced here, so that a model of it can screen the phantom."""
    cohort = simulate_cohort()
    kept = cohort[["patient_id", *BLOCKS["pss"], *BLOCKS["clinical"], "chd", ORIGIN_COLUMN]]
    traced = kept.assign(glps_endo=cohort["glps_mid"])
    traced[SOURCE_COLUMN] = TRACED_SOURCE
    return traced.to_csv(index=False).encode()


def _real_loop() -> bytes:
    return Path(str(get_testdata_file("examples_ybr_color.dcm", download=False))).read_bytes()


def _exam(loops: Sequence[Loop], number: int, story: str, sex: str, days_ago: int = 0) -> list[bytes]:
    """The loops under one header, as a scanner would send them."""
    today = date.today()
    header: dict[str, Any] = {
        "patient_name": f"Phantom^{story}",
        "patient_id": f"PHANTOM-{number}",
        "birth_date": date(today.year - 60 - number, 1, 1),
        "sex": sex,
        "study_date": today - timedelta(days=days_ago),
        "study_uid": generate_uid(None),
        "attributes": {
            "PatientSize": 1.72,
            "PatientWeight": 74,
            "AccessionNumber": f"SIM-{number}-{days_ago}",
        },
    }
    return [write_dicom(loop, **header) for loop in loops]
