"""Build a reference barycenter from a site's own loops."""

import cv2

from echofuse.echo.label_once import build_reference
from echofuse_backend.data.kinds.reference import KIND, ReferenceParams, ReferenceResult
from echofuse_backend.data.loops.access import get_loop
from echofuse_backend.data.networks.service import model_folder
from echofuse_backend.data.references.service import add_reference
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs
from echofuse_worker.tracing import decode


@runs(KIND)
def run(job: JobContext, params: ReferenceParams) -> ReferenceResult:
    loops = [get_loop(job.db, job.user, loop_id) for loop_id in dict.fromkeys(params.loop_ids)]
    frames = (decode(job.db, loop) for loop in loops)
    built = build_reference(frames, params.view, model=model_folder(job.db), progress=job.progress)
    png = cv2.imencode(".png", built.picture)[1].tobytes()
    reference = add_reference(job.db, job.user, params.title, built, png, simulated=job.simulated)
    return ReferenceResult(reference.id, built.view, built.frames)
