"""The review queue, and the figures that the viewer draws, which take in the rest of a loop's study."""

import json

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from echofuse.domain.layers import Layer
from echofuse.domain.study import StudyMeasurements
from echofuse.domain.tracing import Tracing
from echofuse.echo.study import combine_views
from echofuse_backend.clinic.studies import state
from echofuse_backend.data.loops.access import get_loop
from echofuse_backend.data.loops.models import StoredLoop
from echofuse_backend.data.loops.presentation import peak_bullseye, viewer_design
from echofuse_backend.data.loops.routes import AnyVersion
from echofuse_backend.data.loops.service import read_tracing
from echofuse_backend.data.loops.stored import load_tracing
from echofuse_backend.http.dependencies import Analyst, Clinician, Database
from echofuse_backend.http.rendering import pages, render
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import NotFound

router = pages()


@router.get("/review")
def review_page(request: Request, user: Clinician) -> Response:
    return render(request, "loops/review.html", design=viewer_design())


@router.get("/loops/{loop_id}/figures")
def figures(
    db: Database, user: Analyst, loop_id: str, version: AnyVersion = None, layer: Layer = "endo"
) -> JSONResponse:
    from echofuse.figures.strain import atrial_curve, strain_curves, volume_curve

    loop = get_loop(db, user, loop_id)
    shown = read_tracing(db, user, loop_id, version)
    tracing = shown.saved.tracing
    if tracing.verdict == "rejected":
        raise NotFound("A rejected tracing has no figures.")
    if layer not in tracing.layers:
        raise NotFound("This version has no strain in that layer. Measure it again.")
    together = _with_other_views(db, loop, shown.version.number, tracing).layers[layer]
    drawn = {
        "strain": strain_curves(tracing, layer),
        "volume": volume_curve(tracing),
        "atrium": atrial_curve(tracing),
        "bullseye": peak_bullseye(together.segments.values()),
    }
    return JSONResponse({name: json.loads(figure.to_json()) for name, figure in drawn.items()})


def _with_other_views(db: Db, loop: StoredLoop, number: int, tracing: Tracing) -> StudyMeasurements:
    """What the report has, or would have if this version stood for its view."""
    study = state.study_of(db, loop)
    if study is None or study.uses_import:
        return combine_views([tracing])
    reported = state.reported(state.proposed(state.loops_of(db, study))).values()
    if study.measurements and any((each.loop_id, each.number) == (loop.id, number) for each in reported):
        return study.measurements
    others = [
        load_tracing(db, each).tracing
        for each in reported
        if each.view != tracing.view and each.loop_id != loop.id and each.method == tracing.method
    ]
    return combine_views([tracing, *others])
